"""Before any gas is met: send each robot along the line that clears the most belief per metre."""

import math

import numpy as np

from plumehound.belief.coverage import RANGES_M, Coverage
from plumehound.belief.particles import systematic_resample
from plumehound.kernels import F32, Array, fast_exp, kernel, subkernel
from plumehound.navigation import is_clear, nearest_free
from plumehound.strategies.base import Context

_HEADINGS = 16
_LENGTHS = (0.12, 0.3, 0.7)  # of the site's size
_DRAWS = 192
_REPLAN_S = 2.5
_LOYALTY = 0.3  # a robot keeps its target unless another is this much better
_BLOCKED = 0.3  # what is left of a line's worth if the robot has to go around something
_PASSED = 1.5  # extra metres for each by which a source has been passed
# What a metre nearer the source is worth, in sources found per site size. Most leaks can be smelt from
# afar, so at first the team presses on as it casts; when that finds nothing, only covering counts.
_EARLY_HASTE, _LATE_HASTE, _EARLY_SPAN = 2.0, 0.06, 0.3


class Sweep:
    def __init__(self, context: Context, coverage: Coverage) -> None:
        self._context = context
        self._coverage = coverage
        left, bottom, right, top = context.mission.area.bounds_m
        self._size_m = max(right - left, top - bottom)
        self._targets = context.timeline.positions.copy()
        self._planned_s = -math.inf

    def targets(self, active: Array) -> Array:
        timeline, navigator, coverage = self._context.timeline, self._context.navigator, self._coverage
        arrived = active & (np.hypot(*(self._targets - timeline.positions).T) < navigator.speeds)
        if arrived.any() or timeline.elapsed_s < _REPLAN_S or timeline.now_s - self._planned_s >= _REPLAN_S:
            self._planned_s = timeline.now_s
            east, north = timeline.wind(20)
            driven = timeline.elapsed_s * navigator.speeds.max() / self._size_m
            haste = (_LATE_HASTE + _EARLY_HASTE * math.exp(-((driven / _EARLY_SPAN) ** 2))) / self._size_m
            mass = coverage.mass()
            strengths, cells = np.divmod(
                systematic_resample(mass.ravel() / mass.sum(), _DRAWS, 0.5), mass.shape[1]
            )
            sources = np.vstack(
                [coverage.cells[:, cells], np.take(RANGES_M, strengths), np.ones(_DRAWS)], dtype=F32
            )
            _plan(
                self._targets, sources, timeline.positions, active, math.atan2(-north, -east),
                navigator.walls, coverage.origin, self._size_m, haste,
            )  # fmt: skip
        return self._targets


@kernel
def _plan(
    targets: Array,
    sources: Array,
    positions: Array,
    active: Array,
    upwind_rad: float,
    walls: Array,
    origin: Array,
    size_m: float,
    haste: float,
) -> None:
    """`sources` are drawn from the belief: rows of x, y, range and a weight that robots use up in turn."""
    for robot in range(len(positions)):
        if not active[robot]:
            continue
        x, y = nearest_free(walls, positions[robot, 0], positions[robot, 1])
        best = -1e30
        for option in range(len(_LENGTHS) * _HEADINGS + 1):
            to_x, to_y = targets[robot, 0], targets[robot, 1]
            if option:
                angle = upwind_rad + 2.0 * math.pi * option / _HEADINGS
                length = size_m * _LENGTHS[(option - 1) // _HEADINGS]
                to_x, to_y = nearest_free(walls, x + length * math.cos(angle), y + length * math.sin(angle))
            length = math.hypot(to_x - x, to_y - y)
            if length < 1.5:
                continue
            met, nearer = _drive(sources, x - origin[0], y - origin[1], to_x - x, to_y - y, upwind_rad, 0.0)
            score = (met + haste * nearer) / (length + 0.15 * size_m)
            if not option:
                score += _LOYALTY * abs(score)
            elif not is_clear(walls, x, y, to_x, to_y):
                score -= (1.0 - _BLOCKED) * abs(score)
            if score > best:
                best, targets[robot, 0], targets[robot, 1] = score, to_x, to_y
        _drive(
            sources,
            x - origin[0],
            y - origin[1],
            targets[robot, 0] - x,
            targets[robot, 1] - y,
            upwind_rad,
            0.9,
        )


@subkernel
def _drive(
    sources: Array, x: float, y: float, east: float, north: float, upwind_rad: float, claim: float
) -> tuple[float, float]:
    """The weight of the sources whose plume a drive would meet, and how much nearer it leaves the robot.
    Teammates no longer count the share `claim` of those sources."""
    cos, sin = F32(math.cos(upwind_rad)), F32(math.sin(upwind_rad))
    up, across = F32(east * cos + north * sin), F32(north * cos - east * sin)
    across = across if abs(across) > 0.01 else F32(0.01)
    length = F32(math.hypot(east, north))
    xs, ys, ranges, weights = sources[0], sources[1], sources[2], sources[3]
    met = nearer = F32(0.0)
    for i in range(len(xs)):
        ahead = (xs[i] - F32(x)) * cos + (ys[i] - F32(y)) * sin
        aside = (ys[i] - F32(y)) * cos - (xs[i] - F32(x)) * sin
        share = min(max(aside / across, F32(0.0)), F32(1.0))
        travel, miss = ahead - share * up, aside - share * across
        width2 = F32(1.0) + max(travel, F32(0.0)) * (F32(0.04) + F32(0.01) * travel)
        far = travel * travel / (ranges[i] * ranges[i])
        chance = fast_exp(max(F32(-0.5) * miss * miss / width2, F32(-20.0))) * F32(travel > 0.0)
        chance /= F32(1.0) + far * far * far
        before = np.sqrt(ahead * ahead + aside * aside) - F32(_PASSED) * min(ahead, F32(0.0))
        ahead, aside = ahead - up, aside - across
        after = np.sqrt(ahead * ahead + aside * aside) - F32(_PASSED) * min(ahead, F32(0.0))
        met += weights[i] * chance
        nearer += weights[i] * (before - after + chance * (after - travel + (F32(1.0) - share) * length))
        weights[i] *= F32(1.0) - F32(claim) * chance
    return met, nearer
