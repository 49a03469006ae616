"""What every estimator is told, and what it answers."""

import math
from dataclasses import dataclass
from typing import Literal

from plumehound.belief.particles import Cloud
from plumehound.records import Estimate

Box = tuple[float, float, float, float]  # xmin, ymin, xmax, ymax
Gas = Literal["traced", "unexplained", "outside", "none", "brief"]  # what became of the gas, if any


@dataclass(frozen=True)
class Settings:
    """What the file does not say. Whatever is left as None is inferred, or left out of the answer."""

    area_m: Box | None = None
    gas: str | None = None  # a name, or a molar mass in g/mol
    unit: str | None = None
    temperature_c: float = 20.0
    pressure_hpa: float = 1013.25
    source_height_m: float | None = None
    wind_offset_deg: float | None = None  # add this to the logged direction to get the true one
    rise_s: float | None = None
    recovery_s: float | None = None
    seed: int = 0


@dataclass(frozen=True)
class Fit:
    """An estimator's belief. `rates` are in the concentration's unit times m3/s."""

    gas: Gas
    area_m: Box
    x_m: float
    y_m: float
    radius95_m: float
    cloud: Cloud | None = None
    rates: tuple[float, float, float] | None = None  # 2.5%, median, 97.5%

    @classmethod
    def anywhere(cls, gas: Gas, area_m: Box) -> "Fit":
        left, bottom, right, top = area_m
        return cls(gas, area_m, (left + right) / 2, (bottom + top) / 2, diagonal(area_m) / 2)


@dataclass(frozen=True)
class Location:
    estimate: Estimate
    method: str
    area_m: Box
    rate_gps: float | None
    rate95_gps: tuple[float, float] | None
    cloud: Cloud | None
    notes: tuple[str, ...]


def diagonal(box: Box) -> float:
    return math.hypot(box[2] - box[0], box[3] - box[1])


def padded(box: Box, by_m: float) -> Box:
    return box[0] - by_m, box[1] - by_m, box[2] + by_m, box[3] + by_m
