"""The wind over the whole site as a time series: meander, gusts, shifts and calms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter


@dataclass(frozen=True)
class Wind:
    speed_mps: float = 1.5
    from_deg: float = 270.0
    meander_deg: float = 15.0  # standard deviation of the direction
    meander_s: float = 20.0  # its correlation time
    gustiness: float = 0.15  # standard deviation of the log speed
    shift_deg: float = 0.0  # a lasting turn, over 20 s from `event_s`
    calm_s: float = 0.0  # the length of a lull to a tenth of the speed, from `event_s`
    event_s: float = 30.0

    def series(self, times_s: NDArray, rng: np.random.Generator) -> NDArray:
        """The air's velocity (east, north) at evenly spaced times."""
        dt_s = times_s[1] - times_s[0]
        since_s = times_s - self.event_s
        angle = self.from_deg + self.meander_deg * red_noise(len(times_s), dt_s, self.meander_s, rng)
        angle = np.radians(angle + self.shift_deg * np.clip(since_s / 20, 0, 1))
        speed = self.speed_mps * np.exp(self.gustiness * red_noise(len(times_s), dt_s, 8.0, rng))
        speed *= 1 - 0.9 * np.clip(np.minimum(since_s, self.calm_s - since_s) / 4, 0, 1)
        return np.column_stack([-speed * np.sin(angle), -speed * np.cos(angle)])


def red_noise(count: int, dt_s: float, correlation_s: float, rng: np.random.Generator) -> NDArray:
    """A stationary Ornstein-Uhlenbeck series with unit variance."""
    memory = np.exp(-dt_s / correlation_s)
    kicks = rng.standard_normal(count)
    kicks[1:] *= np.sqrt(1 - memory**2)
    return np.asarray(lfilter([1.0], [1.0, -memory], kicks))
