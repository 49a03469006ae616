"""Other settings for a replay."""

import tomllib
from collections.abc import Sequence
from typing import Any

from plumehound.errors import InputError
from plumehound.mission import parse_mission
from plumehound.recording.entries import Header


def with_settings(header: Header, assignments: Sequence[str], seed: int | None) -> Header:
    """Each assignment is KEY=VALUE, with a mission's dotted key and a TOML value or a bare word."""
    tables = header.mission.model_dump()
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        *parents, last = key.strip().split(".")
        table: Any = tables
        for name in parents:
            if isinstance(table, dict):
                table[name] = table = {} if table.get(name) is None else table[name]
        if not equals or not isinstance(table, dict):
            raise InputError(f"--set: cannot use {assignment!r}; write one such as particles=4096.")
        try:
            table[last] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            table[last] = text.strip()
    mission = parse_mission(tables, "--set")
    if list(mission.robots) != list(header.mission.robots):
        raise InputError(f"--set: the log's robots are {', '.join(header.mission.robots)}; keep to those.")
    return header.model_copy(update={"mission": mission, "seed": header.seed if seed is None else seed})
