"""Written dates and clock times to seconds."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from plumehound.errors import InputError
from plumehound.readings.numbers import is_blank

_DAY_S = 86400.0
_WRITTEN = re.compile(r"\s*(?:\d+:\d\d|\d+[-/.]\d+[-/.]\d+|\d{8}T\d|.*[A-Za-z]{3}.*\d:\d\d)")
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_DAY_OR_MONTH_FIRST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)\b,?\s*(.*)")


def is_written_time(cell: str) -> bool:
    return bool(_WRITTEN.match(cell))


class Clock:
    """Reads a column of times in pieces. Only intervals matter, so a missing zone or date does not."""

    def __init__(self) -> None:
        self._pieces: list[NDArray] = []  # each time read day first and month first
        self._examples: dict[str, str] = {}  # a cell of each kind met

    def read(self, cells: Sequence[str]) -> list[int]:
        """Returns which cells were unreadable."""
        values = {cell: self._seconds(cell.strip()) for cell in dict.fromkeys(cells)}
        self._pieces.append(np.array([values[cell] or (math.nan, math.nan) for cell in cells]))
        return [index for index, cell in enumerate(cells) if not values[cell] and not is_blank(cell)]

    def seconds(self) -> NDArray:
        if len(self._examples) > 1:
            first, second = list(self._examples.values())[:2]
            raise InputError(
                f"the times {first!r} and {second!r} cannot be compared: only one has a date or a time "
                "zone. Write every time the same way, such as 2024-05-14T09:30:00Z."
            )
        day_first, month_first = np.concatenate(self._pieces).T
        if "clock" in self._examples:
            known = np.isfinite(day_first)
            day_first[known] = np.unwrap(day_first[known], period=_DAY_S)
            return day_first
        gaps = np.isnan(day_first).sum(), np.isnan(month_first).sum()
        if gaps[0] != gaps[1]:
            return day_first if gaps[0] < gaps[1] else month_first
        shift = (day_first - month_first)[np.isfinite(day_first + month_first)]
        if len(shift) and np.ptp(shift) > 1:
            raise InputError(
                f"cannot tell the day from the month in dates such as {self._examples['local']!r}. "
                "Write them year first, such as 2024-05-14 09:30:00."
            )
        return day_first

    def _seconds(self, cell: str) -> tuple[float, float] | None:
        if (clock_s := _clock_s(cell)) is not None:
            self._examples.setdefault("clock", cell)
            return clock_s, clock_s
        if match := _DAY_OR_MONTH_FIRST.fullmatch(cell):
            first, _, second, year, rest = match.groups()
            if (clock_s := _clock_s(rest or "0:00")) is not None:
                self._examples.setdefault("local", cell)
                day_first = _date_s(year, second, first) + clock_s
                return day_first, day_first if match[2] == "." else _date_s(year, first, second) + clock_s
        moment = _moment(cell)
        if not moment:
            return None
        self._examples.setdefault("zoned" if moment.tzinfo else "local", cell)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return seconds, seconds


def _clock_s(text: str) -> float | None:
    match = _CLOCK.fullmatch(text)
    if not match:
        return None
    hours = int(match[1]) % 12 + 12 * (match[4].lower() == "p") if match[4] else int(match[1])
    return 3600 * hours + 60 * int(match[2]) + float((match[3] or "0").replace(",", "."))


def _date_s(year: str, month: str, day: str) -> float:
    try:
        return datetime(int(year) + 2000 * (len(year) == 2), int(month), int(day), tzinfo=UTC).timestamp()
    except ValueError:
        return math.nan


def _moment(cell: str) -> datetime | None:
    try:
        return datetime.fromisoformat(cell.upper().replace("/", "-").replace(" UTC", "Z"))
    except ValueError:
        from dateutil.parser import parse

    try:
        return parse(cell) if re.search(r"\d{4}", cell) and ":" in cell and len(cell) < 60 else None
    except (ValueError, OverflowError):
        return None
