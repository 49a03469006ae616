"""Writing the MCAP log. It has no chunks, so a cut at any byte costs only the record that it falls in."""

import errno
import json
import platform
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, cast

from mcap.writer import CompressionType, Writer

from houndcore import messages
from plumehound.mission.backdrop import Backdrop
from plumehound.recording.entries import (
    FORMAT_VERSION,
    HEADER_NAME,
    RAW_KINDS,
    Entry,
    Header,
    nanoseconds,
)
from plumehound.recording.spool import Spool
from plumehound.records import Estimate, Reading

MAX_WAITING_BYTES = 32_000_000  # what is kept in memory while the disk refuses it
_READING_FIELDS = "time_s", "x_m", "y_m", "concentration", "wind_speed_mps", "wind_from_deg"
_SCHEMAS = {
    "reading": dict.fromkeys(_READING_FIELDS, "number"),
    "state": dict.fromkeys(("state", "reason", "order"), "string")
    | dict.fromkeys(("age_s", "battery_v", "link_loss", "backlog", "worst_loop_ms", "free_heap"), "number"),
    "estimate": {"status": "string", "decided": "boolean"}
    | dict.fromkeys(("x_m", "y_m", "radius95_m"), "number"),
    "event": dict.fromkeys(("kind", "robot", "text"), "string"),
}
_encode = json.JSONEncoder(separators=(",", ":")).encode


def current_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("plumehound", "numpy", "numba")}
    return packages | {"python": platform.python_version(), "protocol": str(messages.VERSION)}


class LogWriter:
    def __init__(self, path: Path, header: Header, backdrop: Backdrop | None = None) -> None:
        self.path, self.header, self.backdrop = path, header, backdrop
        self.on_entry: Callable[[Entry], None] = lambda _: None
        self.spool = Spool(path)
        self._writer = Writer(cast(Any, self.spool), compression=CompressionType.NONE, use_chunking=False)
        self._writer.start(library="plumehound")
        # Defaults are written out, so that a later release with other defaults reads the same mission.
        fields = {key: _encode(value) for key, value in header.model_dump(mode="json").items()}
        self._writer.add_metadata(HEADER_NAME, {"format": str(FORMAT_VERSION)} | fields)
        if backdrop:
            self._writer.add_attachment(0, 0, "backdrop", *backdrop)
        self._schemas = {
            kind: self._writer.register_schema(f"plumehound.{kind.title()}", "jsonschema", _schema(types))
            for kind, types in _SCHEMAS.items()
        }
        self._channels: dict[tuple[str, str], int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._writer.finish()
        self.spool.close()

    @property
    def is_refusing(self) -> bool:
        return len(self.spool.waiting) > MAX_WAITING_BYTES

    def message(
        self, robot: str, direction: str, payload: bytes, now_s: float, readings: Sequence[Reading] = ()
    ) -> None:
        """The message follows its readings and commits them: a reader drops readings that end a log."""
        if self.is_refusing:
            raise OSError(errno.ENOSPC, "The disk has long been refusing the log")
        for reading in readings:
            self.write(Entry("reading", robot, now_s, reading))
        self.write(Entry("up" if direction == "up" else "down", robot, now_s, payload))

    def estimate(self, estimate: Estimate, now_s: float, decided: bool) -> None:
        fields = {"status": estimate.status, "x_m": float(estimate.x_m), "y_m": float(estimate.y_m)}
        fields |= {"radius95_m": float(estimate.radius95_m), "decided": decided}
        self.write(Entry("estimate", "", now_s, fields))

    def event(self, kind: str, text: str, now_s: float, robot: str = "", **details: Any) -> None:
        self.write(Entry("event", "", now_s, {"kind": kind, "robot": robot, "text": text} | details))

    def flush(self) -> None:
        self.spool.flush()

    def write(self, entry: Entry) -> None:
        kind, robot, now_s, value = entry
        arrived_ns = taken_ns = nanoseconds(now_s)
        if kind == "reading":
            taken_ns = max(0, nanoseconds(value.time_s))
            value = {name: getattr(value, name) for name in _READING_FIELDS}
        if (channel := self._channels.get((kind, robot))) is None:
            channel = self._channels[kind, robot] = self._writer.register_channel(
                f"/{robot}/{kind}" if robot else f"/{kind}",
                "msgpack" if kind in RAW_KINDS else "json",
                self._schemas.get(kind, 0),
            )
        data = value if isinstance(value, bytes) else _encode(value).encode()
        self._writer.add_message(channel, arrived_ns, data, taken_ns)
        self.on_entry(entry)


def _schema(types: dict[str, str]) -> bytes:
    properties = {name: {"type": kind} for name, kind in types.items()}
    return _encode({"type": "object", "properties": properties}).encode()
