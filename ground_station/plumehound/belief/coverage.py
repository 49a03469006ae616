"""The belief before any gas is met: where a source could still be, given the clean air sampled so far."""

import math

import numpy as np
import shapely

from plumehound.belief import evidence as ev
from plumehound.belief.particles import Cloud, summarise
from plumehound.kernels import F32, Array, fast_exp, kernel
from plumehound.mission.area import Area

_CELLS = 1600
_REOPENED_M = 8.0
# Sources come in four strengths, by how far downwind they can be smelt, and this is the prior on them.
RANGES_M = (4.0, 9.0, 25.0, 70.0)
FAINT, WEAK, _MIDDLING = range(3)
_SHARES = (0.04, 0.23, 0.39, 0.34)
_CLEARING = 0.8  # the chance that one sample on a plume's axis, within range, is a whiff


class Coverage:
    """`missed[k, cell]` is the chance that a source of strength k in that cell would have gone unnoticed."""

    def __init__(self, area: Area, origin: Array) -> None:
        self.origin = origin
        shape = shapely.Polygon(area.polygon_m - origin)
        left, bottom, right, top = shape.bounds
        self.cell_m = max(math.sqrt(shape.area / _CELLS), max(right - left, top - bottom) / 400, 0.5)
        xs, ys = np.meshgrid(
            np.arange(left + self.cell_m / 2, right, self.cell_m),
            np.arange(bottom + self.cell_m / 2, top, self.cell_m),
        )
        inside = shapely.contains_xy(shape, xs, ys)
        centres = np.array([xs[inside], ys[inside]]) if inside.any() else shapely.get_coordinates(shape).T
        self.cells = np.ascontiguousarray(centres, np.float32)
        self.missed = np.ones((len(RANGES_M), self.cells.shape[1]), np.float32)
        for keep_out in area.keep_outs_m:  # a weak source in there cannot be got at, so it is not waited for
            within = shapely.contains_xy(shapely.Polygon(keep_out - origin), *self.cells)
            self.missed[: WEAK + 1, within] = 0.02
        self._shares = np.array(_SHARES, np.float32)[:, None]

    def add(self, rows: Array, keenness: Array) -> None:
        """`keenness` is how much each robot's blanks count, from 0 to 1."""
        _clear(self.cells, self.missed, rows, keenness, self.cell_m)

    def reopen(self, place_m: Array, wind_mps: tuple[float, float], doubt: float) -> None:
        """Gas was met here and the trail went cold. With `doubt` 1, the ground just upwind of the place
        becomes as likely as all the rest of the area."""
        angle = math.atan2(-wind_mps[1], -wind_mps[0])
        centre = place_m - self.origin + 0.5 * _REOPENED_M * np.array([math.cos(angle), math.sin(angle)])
        near = (
            np.exp(-0.5 * ((self.cells.T - centre) ** 2).sum(axis=1) / (_REOPENED_M + self.cell_m) ** 2)
            + 1e-9
        )
        weight = max(float(self.mass().sum() / near.sum()) / _SHARES[WEAK], 1.0)
        self.missed[WEAK] += (max(doubt, 0.0) * weight * near).astype(np.float32)

    def mass(self) -> Array:
        """The belief by strength and cell, up to a factor."""
        return self._shares * self.missed

    def unsearched(self, strength: int) -> float:
        """The chance that a source of this strength would not yet have been noticed."""
        return float(self.missed[strength].sum()) / self.cells.shape[1]

    def summary(self) -> tuple[float, float, float]:
        x, y, radius = summarise(self.cells[0], self.cells[1], self.mass().sum(axis=0))
        return x + float(self.origin[0]), y + float(self.origin[1]), radius + self.cell_m

    def cloud(self) -> Cloud:
        mass = self.mass().sum(axis=0)
        x_m, y_m = self.cells + self.origin[:, None]
        return Cloud(x_m, y_m, mass / mass.sum())


@kernel
def _clear(cells: Array, missed: Array, rows: Array, keenness: Array, cell_m: float) -> None:
    xs, ys = cells[0], cells[1]
    travel, miss2, chances = np.empty_like(xs), np.empty_like(xs), np.empty_like(xs)
    for index in range(len(rows)):
        row = rows[index]
        if row[ev.IS_WHIFF]:
            continue
        for i in range(len(xs)):
            travel[i], miss2[i] = 0.0, 1e12
        doubt_rate = F32(0.0)
        for leg in range(int(row[ev.LEG_COUNT])):
            at = ev.PATH + leg * ev.LEG_SIZE
            x, y, dx, dy = row[at + ev.LEG_X], row[at + ev.LEG_Y], row[at + ev.LEG_DX], row[at + ev.LEG_DY]
            length, travelled, rate = (
                row[at + ev.LEG_LENGTH],
                row[at + ev.LEG_TRAVEL],
                row[at + ev.LEG_TRAVEL_RATE],
            )
            if travelled < RANGES_M[_MIDDLING]:
                doubt_rate = row[at + ev.LEG_DOUBT_RATE]
            elif travelled > 2.0 * RANGES_M[-1]:
                break
            for i in range(len(xs)):
                east, north = xs[i] - x, ys[i] - y
                along = min(max(east * dx + north * dy, F32(0.0)), length)
                east, north = east - along * dx, north - along * dy
                distance2 = east * east + north * north
                travel[i] += F32(distance2 < miss2[i]) * (travelled + along * rate - travel[i])
                miss2[i] = min(distance2, miss2[i])
        clearing = F32(_CLEARING * keenness[int(row[ev.ROBOT])])
        blur2 = F32(0.2 + cell_m * cell_m / 8.0)  # a cell's middle stands for all of it
        for i in range(len(xs)):
            width2 = F32(0.4) + travel[i] * (F32(0.04) + F32(0.004) * travel[i])
            inverse = F32(1.0) / (width2 + blur2 + F32(0.5) * doubt_rate * doubt_rate * travel[i] * travel[i])
            across = fast_exp(max(F32(-0.5) * miss2[i] * inverse, F32(-20.0)))
            chances[i] = clearing * np.sqrt(width2 * inverse) * across
        for strength in range(len(RANGES_M)):
            own, per_m = missed[strength], F32(1.0 / RANGES_M[strength])
            for i in range(len(xs)):
                far = min(travel[i] * travel[i] * per_m * per_m, F32(1e3))
                own[i] = max(own[i] * (F32(1.0) - chances[i] / (F32(1.0) + far * far * far * far)), F32(1e-6))
