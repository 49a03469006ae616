"""What instruments make of the air: lag, background, drift, gain error and noise."""

import math
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from houndsim.plumes import STEP_S


@dataclass(frozen=True)
class Instruments:
    """One robot's gas sensor, anemometer and position fix. Concentrations are in the plume's unit."""

    rise_s: float = 1.0
    recovery_s: float = 8.0
    gain: float = 1.0
    background: float = 0.1
    drift: float = 0.02  # standard deviation of the background's wander, which takes minutes
    noise: float = 0.002
    has_anemometer: bool = True
    wind_noise_mps: float = 0.1
    wind_bias_deg: float = 0.0
    position_noise_m: float = 0.0  # wanders over about ten seconds

    def as_row(self) -> tuple[float, ...]:
        return (
            self.rise_s, self.recovery_s, self.gain, self.background, self.drift, self.noise,
            self.wind_noise_mps, self.wind_bias_deg, self.position_noise_m,
        )  # fmt: skip


class SensorBank:
    """The instruments of a whole team."""

    def __init__(self, instruments: list[Instruments], rng: np.random.Generator) -> None:
        self._settings = np.array([one.as_row() for one in instruments])
        # Lagged gas; the drift's driver and the drift; the position error east and north.
        self._state = rng.standard_normal((len(instruments), 5)) * (0, 1, 0.7, 1, 1)
        self._rng = rng

    def measure(self, places: NDArray, air: NDArray) -> NDArray:
        """(x_m, y_m, concentration, wind_speed_mps, wind_from_deg) for each step and robot."""
        return _measure(
            self._settings, self._state, places, air, self._rng.standard_normal((*air.shape[:2], 6))
        )


@numba.njit(cache=True)
def _measure(settings: NDArray, state: NDArray, places: NDArray, air: NDArray, kicks: NDArray) -> NDArray:
    measured = np.empty((air.shape[0], air.shape[1], 5))
    for step in range(air.shape[0]):
        for robot in range(air.shape[1]):
            rise_s, recovery_s, gain, background, drift, noise, wind_noise, bias_deg, position_noise = (
                settings[robot]
            )
            own, kick, out = state[robot], kicks[step, robot], measured[step, robot]
            gas = air[step, robot, 0]
            own[0] += (gas - own[0]) * (1.0 - math.exp(-STEP_S / (rise_s if gas > own[0] else recovery_s)))
            own[1] += -own[1] * STEP_S / 200.0 + math.sqrt(2.0 * STEP_S / 200.0) * kick[0]
            own[2] += (own[1] - own[2]) * STEP_S / 100.0
            for axis in range(2):
                own[3 + axis] += (
                    -own[3 + axis] * STEP_S / 10.0 + math.sqrt(2.0 * STEP_S / 10.0) * kick[1 + axis]
                )
                out[axis] = places[step, robot, axis] + position_noise * own[3 + axis]
            out[2] = gain * (own[0] + background + drift * own[2]) + noise * kick[3]
            east, north = (
                air[step, robot, 1] + wind_noise * kick[4],
                air[step, robot, 2] + wind_noise * kick[5],
            )
            out[3] = math.hypot(east, north)
            out[4] = (math.degrees(math.atan2(-east, -north)) + bias_deg) % 360.0
    return measured
