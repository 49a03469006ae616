"""The Gaussian plume, a sensor in it, and a belief over a grid of source positions (equations 1 to 5)."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, logsumexp

from houndcore.frames import wind_vector
from plumehound.kernels import Array


@dataclass(frozen=True)
class GaussianPlume:
    """With ground reflection, and sigma^2 = 2 D x / U both sideways and upward.

    A reading under `threshold` is 0, in the model as in the air. Its error has the variance
    `noise`^2 + `noise_growth` * the modelled concentration. The defaults are the paper's plume; it gives
    no noise, so those two are fitted to the entropy reductions that it prints.
    """

    rate: float = 30.0
    wind_mps: float = 1.0
    wind_from_deg: float = 270.0
    diffusivity_m2ps: float = 0.5
    source_height_m: float = 0.0
    sensor_height_m: float = 0.0
    threshold: float = 0.1
    noise: float = 1.0
    noise_growth: float = 3.0

    def concentration(self, east_m: ArrayLike, north_m: ArrayLike) -> Array:
        """At these offsets from the source."""
        to_east, to_north = np.round(wind_vector(1.0, self.wind_from_deg), 12)
        down = np.multiply(east_m, to_east) + np.multiply(north_m, to_north)
        side = np.multiply(north_m, to_east) - np.multiply(east_m, to_north)
        variance = 2 * self.diffusivity_m2ps * np.maximum(down, 1e-9) / self.wind_mps
        direct = np.exp(-(side**2 + (self.sensor_height_m - self.source_height_m) ** 2) / (2 * variance))
        reflected = direct
        if lift := 2 * self.sensor_height_m * self.source_height_m:
            reflected = direct * np.exp(-lift / variance)
        value = self.rate / (2 * math.pi * self.wind_mps * variance) * (direct + reflected)
        return np.where((down > 1e-9) & (value >= self.threshold), value, 0.0)

    def variance(self, modelled: ArrayLike) -> Array:
        return self.noise**2 + np.multiply(self.noise_growth, modelled)

    def log_likelihood(self, reading: ArrayLike, modelled: Array) -> Array:
        return -0.5 * (reading - modelled) ** 2 / self.variance(modelled)


@dataclass(frozen=True)
class Grid:
    """Points `step_m` apart from (`x_m`, `y_m`). Arrays over a grid are indexed [row, column]."""

    x_m: float
    y_m: float
    step_m: float
    columns: int
    rows: int

    @property
    def xs(self) -> Array:
        return self.x_m + self.step_m * np.arange(self.columns)

    @property
    def ys(self) -> Array:
        return self.y_m + self.step_m * np.arange(self.rows)

    def mesh(self) -> tuple[Array, ...]:
        return tuple(np.meshgrid(self.xs, self.ys))


@dataclass(frozen=True)
class GridBelief:
    grid: Grid
    plume: GaussianPlume
    log_weights: Array  # normalised

    @classmethod
    def uniform(cls, grid: Grid, plume: GaussianPlume) -> "GridBelief":
        return cls(grid, plume, np.full((grid.rows, grid.columns), -math.log(grid.rows * grid.columns)))

    @property
    def entropy(self) -> float:
        """In nats."""
        return float(entr(np.exp(self.log_weights)).sum())

    def modelled(self, x_m: float, y_m: float) -> Array:
        """What a source in each cell would give at a place."""
        return self.plume.concentration(x_m - self.grid.xs, y_m - self.grid.ys[:, None])

    def updated(self, readings: ArrayLike) -> "GridBelief":
        """After readings (x_m, y_m, concentration)."""
        rows = np.reshape(readings, (-1, 3))
        return self.weighed(sum(self.plume.log_likelihood(c, self.modelled(x, y)) for x, y, c in rows))

    def weighed(self, log_likelihood: ArrayLike) -> "GridBelief":
        log_weights = self.log_weights + log_likelihood
        return replace(self, log_weights=log_weights - logsumexp(log_weights))
