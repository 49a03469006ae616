"""Which column of a file is which quantity, and in what unit."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from plumehound.errors import InputError

_SECONDS = {
    "s": 1.0,
    "sec": 1.0,
    "seconds": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
    "min": 60.0,
    "h": 3600.0,
}
_METRES = {
    "m": 1.0,
    "metres": 1.0,
    "meters": 1.0,
    "km": 1e3,
    "cm": 1e-2,
    "mm": 1e-3,
    "um": 1e-6,
    "ft": 0.3048,
}
_DEGREES = {"deg": 1.0, "degrees": 1.0, "rad": 180 / math.pi}
_SPEEDS = (
    dict.fromkeys(("mps", "ms", "ms1"), 1.0)
    | dict.fromkeys(("kmh", "kph", "kmph"), 1 / 3.6)
    | dict.fromkeys(("kn", "kt", "kts", "knots"), 1852 / 3600)
    | {"mph": 0.44704, "cms": 0.01, "umps": 1e-6, "ums": 1e-6}
)
_CONCENTRATIONS: dict[str, float] = dict.fromkeys(("ppm", "ppmv", "ppb", "ppbv", "gm3", "mgm3", "ugm3"), 1.0)

# Each quantity's other names, and its units with the factor that brings them to the name's own.
QUANTITIES: dict[str, tuple[str, dict[str, float]]] = {
    "time_s": ("time t timestamp datetime timeutc timestamputc datetimeutc utc elapsed", _SECONDS),
    "date": ("date", {}),
    "sensor": ("sensor sensorid sensorname robot station", {}),
    "x_m": ("x easting", _METRES),
    "y_m": ("y northing", _METRES),
    "z_m": ("z height", _METRES),
    "latitude": ("latitude lat", _DEGREES),
    "longitude": ("longitude lon lng long", _DEGREES),
    "concentration": ("concentration conc ch4 methane", _CONCENTRATIONS),
    "wind_speed_mps": ("windspeed ws", _SPEEDS),
    "wind_from_deg": ("windfrom winddirection winddir wd", _DEGREES),
    "wind_to_deg": ("windto windtoward windtowards", _DEGREES),
    "wind_east_mps": ("windeast eastwind eastwardwind windu uwind u windx", _SPEEDS),
    "wind_north_mps": ("windnorth northwind northwardwind windv vwind v windy", _SPEEDS),
}
# What a file must give, and the sets of columns that can give it, best first.
_NEEDS = {
    "time": (("time_s",), ("date",)),
    "position": (("x_m", "y_m"), ("latitude", "longitude")),
    "concentration": (("concentration",),),
    "wind": (
        ("wind_speed_mps", "wind_from_deg"),
        ("wind_east_mps", "wind_north_mps"),
        ("wind_speed_mps", "wind_to_deg"),
    ),
}


@dataclass(frozen=True)
class Column:
    quantity: str
    unit: str  # as `squeeze` spells it; empty where the file states none
    index: int = 0
    header: str = field(default="", compare=False)

    @property
    def units(self) -> dict[str, float]:
        return QUANTITIES[self.quantity][1]

    @property
    def factor(self) -> float:
        return self.units.get(self.unit, 1.0)

    def with_unit_of(self, text: str) -> "Column":
        """With the unit that `text` ends in, if it ends in one."""
        words = [squeeze(word) for word in re.split(r"[\s_(\[/]+", text)]
        endings = ("".join(words[start:]) for start in range(len(words)))
        return replace(self, unit=next((ending for ending in endings if ending in self.units), self.unit))


def squeeze(text: str) -> str:
    """Without case, spaces or punctuation: 'Wind Speed (m/s)' is 'windspeedms'."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold().replace("μ", "u"))


@cache
def _spellings() -> dict[str, Column]:
    return {
        name + unit: Column(quantity, unit)
        for quantity, (names, units) in QUANTITIES.items()
        for name in names.split()
        for unit in ("", *units)
    }


def recognised(cells: Sequence[str], mapping: Mapping[str, str]) -> int:
    """How many cells look like the headers of readings."""
    return len({squeeze(cell) for cell in cells} & {*_spellings(), *map(squeeze, mapping.values())})


def choose_columns(headers: Sequence[str], mapping: Mapping[str, str]) -> dict[str, Column]:
    """The columns to read, by quantity. `mapping` takes a quantity's name to the file's own header."""
    listing = ", ".join(repr(header.strip()[:30]) for header in headers[:30] if header.strip())
    mapped = [_mapped(name, header, headers, listing) for name, header in mapping.items()]
    candidates = {column.quantity: [column] for column in mapped}
    for index, header in enumerate(headers):
        column = _spellings().get(squeeze(header))
        if column and not any(index == one.index or column.quantity == one.quantity for one in mapped):
            candidates.setdefault(column.quantity, []).append(replace(column, index=index, header=header))

    wanted = {"sensor", "z_m", "date"} & candidates.keys()
    for need, choices in _NEEDS.items():
        complete = [choice for choice in choices if candidates.keys() >= set(choice)]
        if not complete:
            nearest = max(choices, key=lambda choice: len(candidates.keys() & set(choice)))
            absent = next(name for name in nearest if name not in candidates)
            raise InputError(
                f"the {need} is missing: there is no column {absent}. It needs "
                f"{', or '.join(' and '.join(choice) for choice in choices)}; the columns are {listing}. "
                f"If one of them holds it, name it with --column {absent}=HEADER."
            )
        wanted.update(max(complete, key=lambda choice: sum(one.quantity in choice for one in mapped)))
    return {quantity: _only(candidates[quantity]) for quantity in QUANTITIES if quantity in wanted}


def _mapped(name: str, header: str, headers: Sequence[str], listing: str) -> Column:
    column = _spellings().get(squeeze(name))
    if not column:
        raise InputError(f"--column: {name!r} is not a quantity; choose from {', '.join(QUANTITIES)}.")
    matches = [i for i, one in enumerate(headers) if one.strip() == header.strip()] or [
        i for i, one in enumerate(headers) if squeeze(one) == squeeze(header)
    ]
    if len(matches) != 1:
        count = "several columns are" if matches else "no column is"
        raise InputError(f"--column {name}: {count} called {header!r}; the columns are {listing}.")
    column = replace(column, index=matches[0], header=header)
    # The header's last word may be its unit, but a header of one word is a name.
    return column if squeeze(header) in column.units and column.unit else column.with_unit_of(header)


def _only(columns: list[Column]) -> Column:
    quantity = columns[0].quantity
    best = [column for column in columns if squeeze(column.header) == squeeze(quantity)] or columns
    if len(best) > 1:
        raise InputError(
            f"columns {best[0].index + 1} ({best[0].header!r}) and {best[1].index + 1} ({best[1].header!r}) "
            f"could both be {quantity}; rename one, or choose with --column {quantity}=HEADER."
        )
    return best[0]
