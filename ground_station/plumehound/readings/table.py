"""Reads a CSV or TSV file of readings, a piece at a time so that memory stays near the arrays' size."""

import csv
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from plumehound.errors import InputError
from plumehound.readings.columns import Column, choose_columns, recognised
from plumehound.readings.numbers import decimal_marks, parse_numbers
from plumehound.readings.tidy import Readings, assemble
from plumehound.readings.times import Clock, is_written_time

MAX_ROWS = 5_000_000
_MAX_LINE = 100_000
_TITLE_LINES = 200
_PIECE = 20_000
_SEPARATORS = ",;\t| "
_UNREADABLE_SHARE = 0.05  # more than this is a spelling that we do not know, not a few damaged cells


def read_readings(
    path: Path | str, columns: Mapping[str, str] | None = None, origin_deg: tuple[float, float] | None = None
) -> Readings:
    """`columns` takes a quantity's name to the file's own header; `origin_deg` is as for `assemble`."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return _read(_lines(file), columns or {}, origin_deg)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(_MAX_LINE):
        if len(line) == _MAX_LINE:
            raise InputError(f"a line is longer than {_MAX_LINE} characters; give a CSV or TSV file.")
        yield line


def _read(
    lines: Iterator[str], mapping: Mapping[str, str], origin_deg: tuple[float, float] | None
) -> Readings:
    top = list(islice(lines, _TITLE_LINES))
    start, separator, headers = _find_header(top, mapping)
    columns = choose_columns(headers, mapping)
    reader = csv.reader(chain(top[start + 1 :], lines), delimiter=separator, skipinitialspace=True)
    rows = (
        (start + 1 + reader.line_num, row)
        for row in reader
        if "".join(row).strip() and row != headers and not row[0].startswith(("#", "```"))
    )
    piece = list(islice(rows, _PIECE))
    if piece and not any(cell.strip(" -+")[:1].isdigit() for cell in piece[0][1]):
        units = piece.pop(0)[1] + [""] * len(headers)
        columns = {name: column.with_unit_of(units[column.index]) for name, column in columns.items()}
    if not piece:
        raise InputError(f"there are no readings under the header on line {start + 1}.")
    parser = _Parser(columns, len(headers), [row for _, row in piece])
    while piece:
        parser.add(piece)
        piece = list(islice(rows, _PIECE))
    return parser.finish(origin_deg)


def _find_header(lines: list[str], mapping: Mapping[str, str]) -> tuple[int, str, list[str]]:
    """The line and separator that yield the most known headers; failing that, the most cells."""
    splits = [
        (number, separator, next(csv.reader([line.lstrip("# ")], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(lines)
        if line.strip("# \n")
        for separator in _SEPARATORS
        if separator != " " or not any(mark in line for mark in _SEPARATORS[:-1])
    ]
    if not splits:
        raise InputError("the file is empty.")
    best = max(splits, key=lambda split: recognised(split[2], mapping))
    if recognised(best[2], mapping) < 2:
        best = max(splits, key=lambda split: len(split[2]) * (split[1] != " "))
    if len(best[2]) < 2 or "\0" in lines[best[0]]:
        raise InputError("there is no header row; save the readings as CSV or TSV text in UTF-8.")
    return best


class _Parser:
    """Turns rows of text into columns of numbers. The first rows settle how each column is spelt."""

    def __init__(self, columns: dict[str, Column], width: int, first_rows: list[list[str]]) -> None:
        self._width = width
        self._sensor, self._date = columns.pop("sensor", None), columns.pop("date", None)
        if self._date and "time_s" not in columns:
            columns["time_s"], self._date = self._date, None
        self._time = columns["time_s"]
        rows = [row for row in first_rows[:: len(first_rows) // 2000 + 1] if len(row) >= width] or [
            [""] * width
        ]
        times = [row[self._time.index] for row in rows if row[self._time.index].strip()]
        self._clock = Clock() if 2 * sum(map(is_written_time, times)) > len(times) else None
        if self._clock:
            del columns["time_s"]
        gas = columns["concentration"]
        columns["concentration"] = gas = gas if gas.unit else gas.with_unit_of(rows[0][gas.index])
        self._unit = gas.unit or None
        self._marks = decimal_marks({one: [row[one.index] for row in rows] for one in columns.values()})
        self._pieces: dict[str, list[NDArray]] = {name: [] for name in (*columns, "sensor", "line")}
        self._quantities = {column: name for name, column in columns.items()}
        self._names: dict[str, tuple[int, str]] = {}
        self._unreadable: dict[Column, tuple[int, int, str]] = {}  # count, and the first line and cell
        self._count = 0

    def add(self, piece: list[tuple[int, list[str]]]) -> None:
        self._count += len(piece)
        if self._count > MAX_ROWS:
            raise InputError(f"there are more than {MAX_ROWS:,} rows; split the file by time.")
        lines = [line for line, _ in piece]
        rows = (row if len(row) == self._width else self._fit(line, row) for line, row in piece)
        cells = list(zip(*rows, strict=True))
        self._pieces["line"].append(np.array(lines))
        for column, mark in self._marks.items():
            values, unreadable = parse_numbers(cells[column.index], column, mark)
            self._pieces[self._quantities[column]].append(values)
            self._note(column, unreadable, lines, cells[column.index])
        if self._clock:
            times = cells[self._time.index]
            if self._date:
                dated = zip(cells[self._date.index], times, strict=True)
                times = [f"{date} {time}" if 0 < time.find(":") < 3 else time for date, time in dated]
            self._note(self._time, self._clock.read(times), lines, times)
        if self._sensor:
            names = cells[self._sensor.index]
            numbers = {name: self._sensor_number(name) for name in dict.fromkeys(names)}
            self._pieces["sensor"].append(np.array([numbers[name] for name in names]))

    def finish(self, origin_deg: tuple[float, float] | None) -> Readings:
        for column, (count, line, cell) in self._unreadable.items():
            if count > max(2, _UNREADABLE_SHARE * self._count):
                form = "2024-05-14T09:30:00 or seconds" if column == self._time else "-12.5"
                raise InputError(
                    f"line {line}: cannot read {cell[:40]!r} in column {column.header.strip()!r}, nor "
                    f"{count - 1} more of its cells. Write them like {form}, or leave them blank."
                )
        values = {name: np.concatenate(pieces) for name, pieces in self._pieces.items() if pieces}
        self._pieces.clear()
        if list(self._names) == [""]:
            self._names.clear()
            del values["sensor"]
        if self._clock:
            values["time_s"] = self._clock.seconds()
        elif not self._time.unit:
            values["time_s"] = _plain_times(values["time_s"], self._time)
        return assemble(values, [name for _, name in self._names.values()], self._unit, origin_deg)

    def _fit(self, line: int, row: list[str]) -> list[str]:
        extra = [cell for cell in row[self._width :] if cell.strip()]
        if extra and self._count <= _PIECE and line < _TITLE_LINES and extra[0].strip().isdigit():
            raise InputError(
                f"line {line} has {len(row)} cells under {self._width} headers. If commas mark decimals, "
                "separate the columns with semicolons or tabs."
            )
        # Two lines run together, as a logger that loses power leaves them, hold nothing that we can trust.
        return [""] * self._width if extra else (row + [""] * self._width)[: self._width]

    def _sensor_number(self, name: str) -> int:
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        return self._names.setdefault(key, (len(self._names), name.strip()))[0]

    def _note(self, column: Column, unreadable: list[int], lines: list[int], cells: Sequence[str]) -> None:
        if unreadable:
            count, line, cell = self._unreadable.get(column, (0, lines[unreadable[0]], cells[unreadable[0]]))
            self._unreadable[column] = count + len(unreadable), line, cell


def _plain_times(times: NDArray, column: Column) -> NDArray:
    """Numbers under a header with no unit are seconds, unless their size says otherwise."""
    distinct = np.unique(times[np.isfinite(times)])
    if len(distinct) > 1 and 3e4 < distinct[0] < 7e4 and np.median(np.diff(distinct)) < 0.01:
        raise InputError(
            f"column {column.header!r} looks like a spreadsheet's day numbers. Format it as date and time "
            f"before saving, or say that it is seconds with --column time_s={column.header}."
        )
    # Since 1970, in milliseconds, microseconds or nanoseconds.
    return times / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], distinct[0] if len(distinct) else 0)
