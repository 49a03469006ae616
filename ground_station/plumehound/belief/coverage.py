"""The belief before any gas is met: where a source could still be, given the clean air sampled so far."""

import math

import numpy as np
import shapely

from plumehound.belief import evidence as ev
from plumehound.belief.particles import Cloud, summarise
from plumehound.kernels import F32, Array, fast_exp, kernel

_CELLS = 1600
# Sources come in three strengths, by how far downwind they can be smelt, and this is the prior on them.
RANGES_M = (9.0, 25.0, 70.0)
SHARES = (0.25, 0.4, 0.35)
_CLEARING = 0.8  # the chance that one sample on a plume's axis, within range, is a whiff


class Coverage:
    """`missed[k, cell]` is the chance that a source of strength k in that cell would have gone unnoticed."""

    def __init__(self, polygon: Array, origin: Array) -> None:
        shape = shapely.Polygon(polygon - origin)
        self.cell_m = max(math.sqrt(shape.area / _CELLS), 0.5)
        left, bottom, right, top = shape.bounds
        xs, ys = np.meshgrid(
            np.arange(left + self.cell_m / 2, right, self.cell_m),
            np.arange(bottom + self.cell_m / 2, top, self.cell_m),
        )
        inside = shapely.contains_xy(shape, xs, ys)
        centres = np.array([xs[inside], ys[inside]]) if inside.any() else shapely.get_coordinates(shape).T
        self.cells = np.ascontiguousarray(centres, np.float32)
        self.missed = np.ones((len(RANGES_M), self.cells.shape[1]), np.float32)
        self._origin = origin
        self._shares = np.array(SHARES, np.float32)

    def add(self, rows: Array) -> None:
        _clear(self.cells, self.missed, rows, self.cell_m)

    def reopen(self, cloud: Cloud, doubt: float) -> None:
        """Gas seemed to come from the cloud and the trail went cold: look there again, for a weak source."""
        points = np.column_stack([cloud.x_m, cloud.y_m])[::4] - self._origin
        reach_m = max(2.0, 1.5 * self.cell_m)
        near = ((self.cells.T[:, None] - points) ** 2).sum(axis=2) < reach_m**2
        self.missed[0] = np.maximum(self.missed[0], doubt * near.any(axis=1))
        self.missed[1] = np.maximum(self.missed[1], 2 * doubt * near.any(axis=1))

    def mass(self) -> Array:
        return self._shares @ self.missed

    def unsearched(self) -> float:
        """The share of the area in which even the weakest source would not yet have been noticed."""
        return float(self.missed[0].mean())

    def summary(self) -> tuple[float, float, float]:
        x, y, radius = summarise(self.cells[0], self.cells[1], self.mass())
        return x + float(self._origin[0]), y + float(self._origin[1]), radius + self.cell_m

    def cloud(self) -> Cloud:
        mass = self.mass()
        x_m, y_m = self.cells + self._origin[:, None]
        return Cloud(x_m, y_m, mass / mass.sum())


@kernel
def _clear(cells: Array, missed: Array, rows: Array, cell_m: float) -> None:
    xs, ys = cells[0], cells[1]
    weak, middling, strong = missed[0], missed[1], missed[2]
    core2 = F32(0.4 + cell_m * cell_m / 8.0)
    for row in rows:
        if row[ev.IS_WHIFF]:
            continue
        for leg in range(int(row[ev.LEG_COUNT])):
            at = ev.PATH + leg * ev.LEG_SIZE
            x, y, dx, dy = row[at + ev.LEG_X], row[at + ev.LEG_Y], row[at + ev.LEG_DX], row[at + ev.LEG_DY]
            length, travelled, rate = (
                row[at + ev.LEG_LENGTH],
                row[at + ev.LEG_TRAVEL],
                row[at + ev.LEG_TRAVEL_RATE],
            )
            doubt = row[at + ev.LEG_DOUBT] + F32(0.5) * length * row[at + ev.LEG_DOUBT_RATE]
            start = F32(0.0 if leg else -0.5 * cell_m)
            for i in range(len(xs)):
                along = (xs[i] - x) * dx + (ys[i] - y) * dy
                across = (xs[i] - x) * dy - (ys[i] - y) * dx
                travel = travelled + max(along, F32(0.0)) * rate
                width2 = F32(0.4) + travel * (F32(0.04) + F32(0.004) * travel)
                blurred2 = width2 + core2 + doubt * doubt
                chance = (
                    F32(_CLEARING) * np.sqrt(width2 / blurred2) * F32((along >= start) & (along < length))
                )
                chance *= fast_exp(max(F32(-0.5) * across * across / blurred2, F32(-20.0)))
                far = min(travel * travel * travel * travel, F32(1e12))
                far *= far
                weak[i] *= F32(1.0) - chance / (F32(1.0) + far * F32(RANGES_M[0] ** -8))
                middling[i] *= F32(1.0) - chance / (F32(1.0) + far * F32(RANGES_M[1] ** -8))
                strong[i] *= F32(1.0) - chance / (F32(1.0) + far * F32(RANGES_M[2] ** -8))
    for strength in range(len(missed)):
        for i in range(len(xs)):
            missed[strength, i] = max(missed[strength, i], F32(1e-6))
