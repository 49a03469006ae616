"""The field on a grid, carried forward by the finite differences

    (z' - z) / dt = D (sum of the four neighbours - 4 z) / dx^2 - v . grad z

with one layer for each cloud, and one for the gas inside the formation that no cloud explains.
"""

import math
from dataclasses import dataclass

import numpy as np

from plumehound.kernels import Array, kernel
from plumehound.mapping.clouds import Cloud
from plumehound.mapping.site import Site

_CELLS = 100  # along the area's longer side
_MARGIN = 12  # gas does not stop at the fence
_INSIDE = (slice(_MARGIN, -_MARGIN),) * 2


@dataclass
class _Layer:
    values: Array
    seeded: tuple[float, ...] = ()  # the cloud's parameters when it was drawn


class Reconstruction:
    """`field[row, column]` is the gas above background at (`xs[column]`, `ys[row]`)."""

    def __init__(self, site: Site) -> None:
        left, bottom, right, top = site.mission.area.bounds_m
        self.cell_m = max(right - left, top - bottom) / _CELLS
        self.xs, self.ys = site.grid(self.cell_m)
        self._xs, self._ys = site.grid(self.cell_m, _MARGIN)
        self._layers: dict[Cloud, _Layer] = {}
        self._rest = np.zeros((len(self._ys), len(self._xs)))
        self._has_rest = False
        self._rest_diffusion_m2ps = site.scale_m**2 / 1000
        self._time_s = 0.0
        _step(self._rest, 0.0, 0.0, 0.0)  # compiled now, before any robot depends on it

    @property
    def field(self) -> Array:
        total = sum((layer.values[_INSIDE] for layer in self._layers.values()), self._rest[_INSIDE])
        return np.maximum(total, 0)

    def advance(self, time_s: float, clouds: list[Cloud]) -> None:
        """A cloud whose fit has changed is drawn afresh; the others follow the equation."""
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        if self._has_rest and not set(clouds) <= set(self._layers):  # a new cloud has taken that gas over
            self._rest, self._has_rest = np.zeros_like(self._rest), False
        self._layers = {cloud: self._layers.get(cloud) or _Layer(self._rest) for cloud in clouds}
        for cloud, layer in self._layers.items():
            if layer.seeded == (parameters := tuple(cloud.values)):
                layer.values = self._carried(layer.values, elapsed_s, cloud.diffusion_m2ps, cloud.drift_mps)
            else:
                (x_m, y_m), deviation_m = cloud.centre(time_s), cloud.deviation_m(time_s)
                across, along = (
                    np.exp(-0.5 * np.minimum((axis / deviation_m) ** 2, 100))
                    for axis in (self._xs - x_m, self._ys - y_m)
                )
                layer.values, layer.seeded = np.outer(cloud.peak(time_s) * along, across), parameters
        if self._has_rest:
            self._rest = self._carried(self._rest, elapsed_s, self._rest_diffusion_m2ps, (0.0, 0.0))

    def measure(self, places: Array, gas: Array, threshold: float) -> None:
        """Inside the formation, interpolate whatever the robots measure beyond the clouds."""
        left = gas - sum(cloud.at(places, self._time_s) for cloud in self._layers)
        if abs(left.sum()) > 2 * threshold * len(left):
            self._has_rest = True
            _interpolate(self._rest, self._xs, self._ys, places, left)

    def _carried(
        self, values: Array, elapsed_s: float, diffusion: float, drift: tuple[float, float]
    ) -> Array:
        spread = diffusion * elapsed_s / self.cell_m**2
        east, north = (speed * elapsed_s / self.cell_m for speed in drift)
        count = math.ceil(5 * spread + 2 * (abs(east) + abs(north)))
        for _ in range(count):
            values = _step(values, spread / count, east / count, north / count)
        return values


@kernel
def _step(old: Array, spread: float, east: float, north: float) -> Array:
    """The rim stays 0. Lax and Wendroff's terms keep central differences stable under any drift."""
    new = np.zeros_like(old)
    across, along = spread + east * east / 2, spread + north * north / 2
    for row in range(1, old.shape[0] - 1):
        below, own, above, out = old[row - 1], old[row], old[row + 1], new[row]
        for i in range(old.shape[1] - 2):
            out[i + 1] = (
                (1 - 2 * across - 2 * along) * own[i + 1]
                + (across + east / 2) * own[i] + (across - east / 2) * own[i + 2]
                + (along + north / 2) * below[i + 1] + (along - north / 2) * above[i + 1]
                + east * north / 4 * (above[i + 2] - above[i] - below[i + 2] + below[i])
            )  # fmt: skip
    return new


def _interpolate(values: Array, xs: Array, ys: Array, places: Array, left: Array) -> None:
    centre = places.mean(axis=0)
    radius_m = np.hypot(*(places - centre).T).mean()
    columns, rows = (
        slice(*np.searchsorted(axis, [at - radius_m, at + radius_m]))
        for axis, at in zip((xs, ys), centre, strict=True)
    )
    level, east, north = np.linalg.lstsq(np.column_stack([np.ones(len(left)), places - centre]), left)[0]
    x, y = xs[columns] - centre[0], ys[rows, None] - centre[1]
    np.copyto(values[rows, columns], level + east * x + north * y, where=x * x + y * y <= radius_m**2)
