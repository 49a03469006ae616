"""Reading a log, finished or cut short. The library's reader would hand over a torn record as if whole."""

import io
import json
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import get_chunk_data_stream
from pydantic import ValidationError
from pydantic_core import from_json

from plumehound.errors import InputError
from plumehound.mission.backdrop import Backdrop
from plumehound.recording.entries import (
    FORMAT_VERSION,
    HEADER_NAME,
    MAGIC,
    RAW_KINDS,
    Entry,
    Header,
    is_log,
)
from plumehound.records import Reading

DECODED_KINDS = "reading", "state", "estimate", "event"
_RECORD, _MESSAGE = struct.Struct("<BQ"), struct.Struct("<H4xQ8x")
_MAX_RECORD_BYTES = 64_000_000
_MAX_MESSAGE_BYTES = 100_000
_KEYS = {
    "state": {"state", "reason", "age_s"},
    "estimate": {"status", "x_m", "y_m", "radius95_m", "decided"},
    "event": {"kind", "robot", "text"},
}
_DAMAGE = (ValueError, TypeError, KeyError, struct.error, McapError)


class LogReader:
    """After a pass through `entries`, `ending` is "finished", "cut short" or "damaged"."""

    def __init__(self, path: Path) -> None:
        self.path, self.ending = path, "cut short"
        self.backdrop: Backdrop | None = None
        path.stat()
        if not is_log(path):
            raise InputError(f"{path}: not a log; give an .mcap file that `station` or `demo` wrote.")
        fields = None
        try:
            for opcode, body in self._records():
                if opcode == Opcode.METADATA and (one := _parse(records.Metadata, body)).name == HEADER_NAME:
                    fields = one.metadata
                elif opcode == Opcode.ATTACHMENT:
                    one = _parse(records.Attachment, body)
                    self.backdrop = Backdrop(one.media_type, one.data)
                elif opcode == Opcode.MESSAGE and fields:
                    break
        except _DAMAGE:
            pass  # `entries` meets the same place, and reports it
        self.header = self._header(fields)

    def entries(self, kinds: Collection[str] = DECODED_KINDS) -> Iterator[Entry]:
        """In the order written, which is the order in which the station met them."""
        channels: dict[int, tuple[Any, str]] = {}
        uncommitted: list[Entry] = []
        try:
            for opcode, body in self._records():
                if opcode == Opcode.CHANNEL:
                    channel = _parse(records.Channel, body)
                    robot, _, kind = channel.topic[1:].rpartition("/")
                    is_ours = not robot or robot in self.header.mission.robots
                    channels[channel.id] = kind if is_ours else "", robot
                if opcode != Opcode.MESSAGE:
                    continue
                number, time_ns = _MESSAGE.unpack_from(body)
                kind, robot = channels[number]
                if kind == "up" and uncommitted:
                    yield from uncommitted
                    uncommitted = []
                if kind in kinds:
                    entry = Entry(kind, robot, time_ns / 10**9, _decode(kind, robot, body[_MESSAGE.size :]))
                    if kind == "reading":
                        uncommitted.append(entry)
                    else:
                        yield entry
        except _DAMAGE:
            self.ending = "damaged"

    @property
    def warning(self) -> str:
        return {
            "finished": "",
            "cut short": "The log was not closed: its station is still running, or stopped abruptly.",
            "damaged": "The log is damaged; only what comes before the damage was read.",
        }[self.ending]

    def _records(self) -> Iterator[tuple[int, bytes]]:
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            yield from self._split(file)

    def _split(self, file: io.BufferedIOBase) -> Iterator[tuple[int, bytes]]:
        message, chunk, data_end = map(int, (Opcode.MESSAGE, Opcode.CHUNK, Opcode.DATA_END))
        while len(start := file.read(_RECORD.size)) == _RECORD.size:
            opcode, size = _RECORD.unpack(start)
            if not 0 < opcode <= data_end or size > (
                _MAX_MESSAGE_BYTES if opcode == message else _MAX_RECORD_BYTES
            ):
                raise ValueError("not a record")
            if len(body := file.read(size)) < size:
                return
            if opcode == data_end:
                self.ending = "finished"
                return
            if opcode == chunk:  # other tools add these when they compress or index a log
                stream, length = get_chunk_data_stream(_parse(records.Chunk, body), validate_crc=True)
                yield from self._split(io.BytesIO(stream.read(length)))
            else:
                yield opcode, body

    def _header(self, fields: dict[str, str] | None) -> Header:
        if fields is None:
            raise InputError(f"{self.path}: it has no mission: another program's file, or cut at its start.")
        if (found := fields.pop("format", "")) != str(FORMAT_VERSION):
            raise InputError(f"{self.path}: its format is {found!r:.20}; upgrade Plumehound to read it.")
        try:
            return Header.model_validate({key: json.loads(value) for key, value in fields.items()})
        except (ValidationError, json.JSONDecodeError):
            raise InputError(f"{self.path}: its mission is damaged, or from a later version.") from None


def _parse(record: Any, body: bytes) -> Any:
    return record.read(ReadDataStream(io.BytesIO(body)))


def _decode(kind: str, robot: str, data: bytes) -> Any:
    if kind in RAW_KINDS:
        return data
    fields = from_json(data)
    if kind == "reading":
        return Reading(robot, **fields)
    if not _KEYS[kind] <= set(fields):
        raise ValueError("a field is missing")
    return fields
