"""The --column option of the commands that read a file of readings."""

from typing import Annotated

import typer

from plumehound.errors import InputError

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=HEADER", help="A logger's own name for a column."),
]


def column_mapping(pairs: list[str] | None) -> dict[str, str]:
    mapping = {}
    for pair in pairs or []:
        name, _, header = pair.partition("=")
        if not header or name in mapping:
            raise InputError(f"--column {pair}: write NAME=HEADER, once for each name, such as time_s=Zeit.")
        mapping[name] = header
    return mapping
