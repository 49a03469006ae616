"""The papers' world: a steady isotropic plume in a wind toward +x, and sensors that count its particles."""

import math
from dataclasses import dataclass

from scipy.special import k0e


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
        advection = self.wind_mps / (2 * self.diffusivity_m2ps)
        decay = math.sqrt(advection**2 + 1 / (self.diffusivity_m2ps * self.lifetime_s))
        distance = max(math.hypot(x_m - self.x_m, y_m - self.y_m), self.sensor_size_m / 2)
        field = math.exp(advection * (x_m - self.x_m) - decay * distance) * float(k0e(decay * distance))
        return self.rate * field / -math.log(decay * self.sensor_size_m)
