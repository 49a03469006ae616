"""The [robots.NAME] tables."""

from typing import Annotated, Literal

from pydantic import Field

from plumehound.mission.base import Position, Positive, Table

_USUAL_LAG_S = {"mox": (2.0, 12.0), "pid": (1.0, 1.0), "hits": (0.01, 0.01)}


class Sensor(Table):
    kind: Literal["mox", "pid", "hits"] = "mox"
    rise_s: Annotated[Positive, Field(le=600)] | None = None
    recovery_s: Annotated[Positive, Field(le=600)] | None = None

    @property
    def lag_s(self) -> tuple[float, float]:
        """Rise and recovery time constants: as stated, else usual for the kind."""
        rise, recovery = _USUAL_LAG_S[self.kind]
        return self.rise_s or rise, self.recovery_s or recovery


class Robot(Table):
    start_m: Position
    speed_mps: Annotated[Positive, Field(le=30)] = 0.5
    sensor: Sensor = Field(default_factory=Sensor)
