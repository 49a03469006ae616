"""Readings that the station has not acknowledged: in RAM for a moment, then on flash."""

import os
import struct
from binascii import crc32

from houndcore.messages import MAX_ROWS

_ROW = "<I5f"
_RECORD_BYTES = 28  # a row and its CRC-32
_SEGMENT_RECORDS = 146  # a file fills one 4 KB flash block
_MAX_IN_RAM = 40


def _pack(row: tuple) -> bytes:
    data = struct.pack(_ROW, row[0] & 0xFFFFFFFF, *[-1.0 if value is None else value for value in row[1:]])
    return data + struct.pack("<I", crc32(data))


def _unpack(record: bytes) -> tuple | None:
    if record[-4:] != struct.pack("<I", crc32(record[:-4])):
        return None
    row = struct.unpack(_ROW, record[:-4])
    return row[:4] + (None, None) if row[4] < 0 else row


class Backlog:
    """A file NUMBER-BOOT-SEQ holds consecutive readings of one boot. A torn last record is ignored."""

    def __init__(self, folder: str, boot: int, capacity: int) -> None:
        self._folder, self._boot, self._capacity = folder, boot, capacity
        self._ram: list[tuple] = []
        self._segments = sorted(  # [number, boot, first seq, records]
            [int(part) for part in name.split("-")] + [os.stat(folder + "/" + name)[6] // _RECORD_BYTES]
            for name in os.listdir(folder)
            if name.count("-") == 2 and name.replace("-", "").isdigit()
        )
        self._acked = (0, 0)
        self._torn = False
        self.seq = self.refused = 0

    def count(self) -> int:
        return len(self._ram) + sum(segment[3] for segment in self._segments)

    def waited_ms(self, now_ms: int) -> int:
        """How long the oldest reading in RAM has waited."""
        return now_ms - self._ram[0][0] if self._ram else 0

    def on_flash(self) -> bool:
        return bool(self._segments)

    def space_kb(self) -> tuple[int, int]:
        """What is free, and what a full backlog would still need."""
        stats = os.statvfs(self._folder)
        blocks = self._capacity // _SEGMENT_RECORDS + 2 - len(self._segments)
        return stats[1] * stats[3] // 1024, 4 * blocks

    def add(self, row: tuple) -> bool:
        """False if there is no room: the start of an outage is kept, rather than its end."""
        if len(self._ram) >= _MAX_IN_RAM or self.count() >= self._capacity + _SEGMENT_RECORDS:
            self.refused += 1
            return False
        self.seq += 1
        self._ram.append(row)
        return True

    def save(self) -> None:
        while self._ram:
            first, last = self.seq - len(self._ram) + 1, self._segments[-1] if self._segments else [0] * 4
            if (
                self._torn
                or (last[1], last[2] + last[3]) != (self._boot, first)
                or last[3] >= _SEGMENT_RECORDS
            ):
                if self._torn and self._segments and not last[3]:
                    self._remove(-1)
                last = [last[0] + 1, self._boot, first, 0]
                self._segments.append(last)
            rows = self._ram[: _SEGMENT_RECORDS - last[3]]
            self._torn = True
            try:
                with open(self._path(last), "ab") as file:
                    file.write(b"".join(map(_pack, rows)))
            except OSError:
                return  # a full or failing flash must not stop the robot; the rows stay in RAM
            self._torn = False
            last[3] += len(rows)
            self._ram = self._ram[len(rows) :]

    def acknowledge(self, boot: int, seq: int) -> None:
        if boot == self._boot:
            self._ram = self._ram[max(0, len(self._ram) - max(0, self.seq - seq)) :]
        if self._segments and self._segments[0][1] == boot:
            self._acked = (boot, max(seq, self._acked[1]) if self._acked[0] == boot else seq)
            if self._segments[0][2] + self._segments[0][3] <= self._acked[1] + 1:
                self._remove(0)

    def oldest(self) -> tuple | None:
        """(boot, first seq, rows) of the oldest readings. None for now after skipping a damaged one."""
        if not self._segments:
            return (self._boot, self.seq - len(self._ram) + 1, self._ram[:MAX_ROWS]) if self._ram else None
        _, boot, first, count = self._segments[0]
        start = max(first, self._acked[1] + 1) if self._acked[0] == boot else first
        rows = []
        try:
            with open(self._path(self._segments[0]), "rb") as file:
                file.seek((start - first) * _RECORD_BYTES)
                while len(rows) < min(MAX_ROWS, first + count - start) and (
                    row := _unpack(file.read(_RECORD_BYTES))
                ):
                    rows.append(row)
        except OSError:
            pass
        if rows:
            return boot, start, rows
        self.acknowledge(boot, min(start, first + count - 1))
        return None

    def _path(self, segment: list) -> str:
        return "%s/%d-%d-%d" % (self._folder, segment[0], segment[1], segment[2])

    def _remove(self, index: int) -> None:
        try:
            os.remove(self._path(self._segments.pop(index)))
        except OSError:
            pass
