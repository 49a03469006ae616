"""The papers' world: a steady isotropic plume in a wind toward +x, and sensors that count its particles."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import k0e

from houndcore.frames import wind_vector


@dataclass(frozen=True)
class IsotropicPlume:
    x_m: float
    y_m: float
    rate: float = 1.0
    wind_mps: float = 1.0
    diffusivity_m2ps: float = 1.0
    lifetime_s: float = 400.0
    sensor_size_m: float = 1.0

    def mean_hits(self, x_m: float, y_m: float) -> float:
        """In one second."""
        advection, decay = self._per_metre()
        distance = max(math.hypot(x_m - self.x_m, y_m - self.y_m), self.sensor_size_m / 2)
        field = math.exp(advection * (x_m - self.x_m) - decay * distance) * float(k0e(decay * distance))
        return self.rate * field / -math.log(decay * self.sensor_size_m)

    @property
    def is_valid(self) -> bool:
        """The formula needs a sensor smaller than the plume's decay length."""
        return self._per_metre()[1] * self.sensor_size_m < 1

    def _per_metre(self) -> tuple[float, float]:
        advection = self.wind_mps / (2 * self.diffusivity_m2ps)
        return advection, math.sqrt(advection**2 + 1 / (self.diffusivity_m2ps * self.lifetime_s))


class CountingWorld:
    """That plume in a steady wind from any side. It stands in for `World` at one reading a second."""

    def __init__(self, plume: IsotropicPlume, wind_from_deg: float, seed: int) -> None:
        self._plume, self._wind = plume, (plume.wind_mps, wind_from_deg % 360)
        self._rng = np.random.default_rng([seed, 1])

    def advance(self, places: NDArray) -> NDArray:
        """As `World.advance`; every step shows the count at the last."""
        source = np.array([self._plume.x_m, self._plume.y_m])
        east, north = wind_vector(1.0, self._wind[1])
        turned = source + (places[-1] - source) @ [[east, -north], [north, east]]
        counts = self._rng.poisson([self._plume.mean_hits(*place) for place in turned.tolist()])
        sensed = [(count, *self._wind) for count in counts]
        return np.concatenate([places, np.tile(sensed, (len(places), 1, 1))], axis=-1)
