"""Raw columns to readings that an estimator can trust: complete, in order, each counted once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plumehound.errors import InputError
from plumehound.readings.geography import LocalFrame

_NO_DATA_CODES = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0)
_MAX_WIND_MPS = 75.0
_WIND_REACH_S = 10.0
_EXAMPLES = 5


@dataclass(frozen=True)
class Skipped:
    reason: str
    count: int
    lines: tuple[int, ...]  # the first few

    def __str__(self) -> str:
        lines = ", ".join(map(str, self.lines)) + (", ..." if self.count > len(self.lines) else "")
        plural = "s" if self.count > 1 else ""
        return f"Skipped {self.count} row{plural} with {self.reason} (line{plural} {lines})."


@dataclass(frozen=True)
class Readings:
    """One entry of each array per reading, in order of time. Only `z_m` holds NaN, where it is unknown."""

    time_s: NDArray
    sensor: NDArray  # index into `sensors`
    x_m: NDArray
    y_m: NDArray
    z_m: NDArray
    concentration: NDArray
    wind_east_mps: NDArray
    wind_north_mps: NDArray
    sensors: tuple[str, ...]
    unit: str | None = None  # of the concentration, where the file states it
    frame: LocalFrame | None = None  # where the site lies on the Earth, if that is known
    skipped: tuple[Skipped, ...] = ()

    def __len__(self) -> int:
        return len(self.time_s)

    def by_sensor(self) -> list[NDArray]:
        """The indices of each sensor's readings."""
        return np.split(np.argsort(self.sensor, kind="stable"), np.cumsum(np.bincount(self.sensor))[:-1])


def assemble(
    columns: Mapping[str, NDArray],
    sensors: Sequence[str] = (),
    unit: str | None = None,
    origin_deg: tuple[float, float] | None = None,
) -> Readings:
    """`columns` are named as in `columns.QUANTITIES`, with NaN for a blank; `sensor` indexes `sensors`.

    Latitude and longitude become metres from `origin_deg`, by default the middle of the readings.
    A reading without wind takes that of the others at its time. `line` numbers the rows for the report.
    """
    time_s, concentration = columns["time_s"], columns["concentration"]
    lines = columns.get("line", np.arange(1, len(time_s) + 1))
    x_m, y_m, frame = _positions(columns, origin_deg)
    east, north = _wind(columns)
    kept, skipped = np.ones(len(time_s), bool), []

    def require(good: NDArray, reason: str) -> None:
        lost = lines[kept & ~good]
        if len(lost):
            skipped.append(Skipped(reason, len(lost), tuple(lost[:_EXAMPLES].tolist())))
        kept[~good] = False
        if not kept.any():
            raise InputError(f"no row can be used. {' '.join(map(str, skipped))}")

    require(np.abs(time_s) < 1e19, "no readable time")
    require((np.abs(x_m) < 1e8) & (np.abs(y_m) < 1e8), "no readable position")
    require(
        (np.abs(concentration) < 1e30) & ~np.isin(concentration, _NO_DATA_CODES), "no readable concentration"
    )
    require(np.isfinite(east + north), "no wind measured at or near that time")

    sensor = columns["sensor"] if "sensor" in columns else _by_place(time_s, x_m, y_m, kept)
    z_m = columns.get("z_m", np.full(len(time_s), np.nan))
    z_m = np.where((np.abs(z_m) < 1e4) & ~np.isin(z_m, _NO_DATA_CODES), z_m, np.nan)
    order = np.lexsort((concentration, y_m, x_m, time_s))
    order = order[kept[order]]
    same = np.ones(len(order) - 1, bool)
    for values in (time_s, x_m, y_m, np.nan_to_num(z_m), concentration, sensor):
        same &= np.diff(values[order]) == 0
    fresh = kept.copy()
    fresh[order[1:][same]] = False
    require(fresh, "the same reading as another row")
    order = order[kept[order]]

    # Numbered by first reading, so that neither the rows' order nor the sensors' names affect a result.
    used, first, sensor = np.unique(sensor[order], return_index=True, return_inverse=True)
    ranked = np.argsort(first)
    names = tuple(sensors[int(used[i])] if sensors else f"sensor {n}" for n, i in enumerate(ranked, 1))
    rest = (values[order] for values in (x_m, y_m, z_m, concentration, east, north))
    x_m, y_m, z_m, concentration, east, north = rest
    return Readings(
        time_s[order], np.argsort(ranked)[sensor], x_m, y_m, z_m, concentration, east, north,
        names, unit, frame, tuple(skipped),
    )  # fmt: skip


def _positions(
    columns: Mapping[str, NDArray], origin_deg: tuple[float, float] | None
) -> tuple[NDArray, NDArray, LocalFrame | None]:
    if "x_m" in columns:
        return columns["x_m"], columns["y_m"], LocalFrame(*origin_deg) if origin_deg else None
    latitude, longitude = columns["latitude"], columns["longitude"]
    # A receiver with no fix reports 0, 0.
    valid = (np.abs(latitude) <= 90) & (np.abs(longitude) <= 360) & ((latitude != 0) | (longitude != 0))
    if not valid.any():
        raise InputError(
            "no row has a latitude within 90 and a longitude within 180 degrees; "
            "give decimal degrees, and check that the two columns are not swapped."
        )
    if not origin_deg:
        unwrapped = np.unwrap(longitude[valid], period=360)
        middle = [(values.min() + values.max()) / 2 for values in (latitude[valid], unwrapped)]
        origin_deg = round(float(middle[0]), 7), round((float(middle[1]) + 180) % 360 - 180, 7)
    frame = LocalFrame(*origin_deg)
    return (*frame.to_metres(np.where(valid, latitude, np.nan), longitude), frame)


def _wind(columns: Mapping[str, NDArray]) -> tuple[NDArray, NDArray]:
    if "wind_east_mps" in columns:
        east, north = columns["wind_east_mps"], columns["wind_north_mps"]
    else:
        toward = columns["wind_to_deg"] if "wind_to_deg" in columns else columns["wind_from_deg"] + 180
        speed = np.where(columns["wind_speed_mps"] >= 0, columns["wind_speed_mps"], np.nan)
        angle = np.radians(np.where(np.abs(toward) <= 720, toward, np.nan))
        east, north = speed * np.sin(angle), speed * np.cos(angle)
    time_s = columns["time_s"]
    measured = (np.hypot(east, north) <= _MAX_WIND_MPS) & np.isfinite(time_s)
    if measured.all():
        return east, north
    if not measured.any():
        raise InputError(
            "the wind is missing: no row has a time with a usable wind speed and direction. "
            "A source cannot be traced without it; add an anemometer's readings."
        )
    times, moment, counts = np.unique(time_s[measured], return_inverse=True, return_counts=True)
    reach_s = max(_WIND_REACH_S, 1.5 * float(np.median(np.diff(times))) if len(times) > 1 else 0)
    nearest = times[np.searchsorted((times[1:] + times[:-1]) / 2, time_s)]
    near = np.where(np.abs(time_s - nearest) <= reach_s, 1.0, np.nan)
    east, north = (
        np.where(
            measured, part, near * np.interp(time_s, times, np.bincount(moment, part[measured]) / counts)
        )
        for part in (east, north)
    )
    return east, north


def _by_place(time_s: NDArray, x_m: NDArray, y_m: NDArray, kept: NDArray) -> NDArray:
    """Without names, readings that share times come from sensors that their places tell apart."""
    sensor = np.zeros(len(time_s), int)
    moments = len(np.unique(time_s[kept]))
    places, sensor[kept] = np.unique(x_m[kept] + 1j * y_m[kept], return_inverse=True)
    in_order = sensor[kept][np.argsort(time_s[kept], kind="stable")]
    takes_turns = 4 * len(places) < np.count_nonzero(np.diff(in_order))
    # Places that never repeat over many times are a track, however the times are rounded.
    is_survey = kept.sum() > 1.5 * moments and (moments < 10 or 2 * len(places) <= kept.sum())
    return sensor if takes_turns or is_survey else np.zeros_like(sensor)
