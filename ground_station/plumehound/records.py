"""What goes into a search and what comes out."""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
Status = Literal["found", "uncertain", "no_source"]


@dataclass(slots=True)
class Reading:
    """One sample. `concentration` is the sensor's output as it comes; wind is ground-referenced."""

    robot: str
    time_s: float
    x_m: float
    y_m: float
    concentration: float
    wind_speed_mps: float | None = None
    wind_from_deg: float | None = None


@dataclass(frozen=True, slots=True)
class Estimate:
    """The source lies within `radius95_m` of (`x_m`, `y_m`) with probability 0.95, if there is one."""

    status: Status
    x_m: float
    y_m: float
    radius95_m: float

    def __str__(self) -> str:
        if self.status == "no_source":
            return "No source found."
        place = f"x = {self.x_m:.1f} m, y = {self.y_m:.1f} m, within {self.radius95_m:.1f} m (95%)"
        return f"Source found at {place}." if self.status == "found" else f"Uncertain: best guess {place}."
