"""Before any gas is met: send each robot along the line that clears the most belief per metre."""

import math

import numpy as np

from plumehound.belief.coverage import RANGES_M, SHARES
from plumehound.belief.particles import systematic_resample
from plumehound.kernels import F32, Array, fast_exp, kernel
from plumehound.navigation import nearest_free

_HEADINGS = 16
_POINTS = 256


@kernel
def sweep_targets(
    cells: Array,
    missed: Array,
    positions: Array,
    active: Array,
    previous: Array,
    upwind: tuple[float, float],
    walls: Array,
    origin: Array,
    size_m: float,
    tune: Array,
) -> Array:
    """`previous` holds the last targets; a robot keeps its own unless another is clearly better."""
    mass = np.empty(missed.size, np.float32)
    total = 0.0
    for strength in range(len(missed)):
        for cell in range(missed.shape[1]):
            mass[strength * missed.shape[1] + cell] = tune[5+strength] * missed[strength, cell]
            total += tune[5+strength] * missed[strength, cell]
    for i in range(len(mass)):
        mass[i] /= total
    # Sources drawn from the belief, in a frame whose first axis points upwind.
    sources = np.ones((4, _POINTS), np.float32)
    for i, chosen in enumerate(systematic_resample(mass, _POINTS, 0.5)):
        strength, cell = divmod(chosen, missed.shape[1])
        sources[0, i] = cells[0, cell] * upwind[0] + cells[1, cell] * upwind[1]
        sources[1, i] = cells[1, cell] * upwind[0] - cells[0, cell] * upwind[1]
        sources[2, i] = RANGES_M[strength]

    targets = previous.copy()
    for robot in range(len(positions)):
        if not active[robot]:
            continue
        x, y = positions[robot, 0], positions[robot, 1]
        best = -1e30
        for option in range(3 * _HEADINGS + 1):
            to_x, to_y = previous[robot, 0], previous[robot, 1]
            if option:
                angle = math.atan2(upwind[1], upwind[0]) + 2.0 * math.pi * option / _HEADINGS
                length = size_m * (0.12, 0.3, 0.7)[(option - 1) // _HEADINGS]
                to_x, to_y = nearest_free(walls, x + length * math.cos(angle), y + length * math.sin(angle))
            length = math.hypot(to_x - x, to_y - y)
            if length < 1.0:
                continue
            cleared, nearer = _cleared(sources, x - origin[0], y - origin[1], to_x - origin[0], to_y - origin[1], upwind, 0.0, tune)
            score = (cleared * tune[0] * size_m + tune[1] * nearer) / (length + tune[2] * size_m)
            score += 0.0 if option else (tune[3] - 1.0) * abs(score)
            if score > best:
                best, targets[robot, 0], targets[robot, 1] = score, to_x, to_y
        to_x, to_y = targets[robot, 0] - origin[0], targets[robot, 1] - origin[1]
        _cleared(sources, x - origin[0], y - origin[1], to_x, to_y, upwind, 1.0, tune)
    return targets


@kernel
def _cleared(
    sources: Array, x: float, y: float, to_x: float, to_y: float, upwind: tuple[float, float], claim: float, tune: Array
) -> tuple[float, float]:
    """The weight of sources whose plume a drive would meet. With `claim`, teammates no longer count it."""
    start_up, start_across = F32(x * upwind[0] + y * upwind[1]), F32(y * upwind[0] - x * upwind[1])
    up = F32(to_x * upwind[0] + to_y * upwind[1]) - start_up
    across = F32(to_y * upwind[0] - to_x * upwind[1]) - start_across
    across = across if abs(across) > 0.01 else F32(0.01)
    length = np.hypot(up, across)
    ups, acrosses, ranges, weights = sources[0], sources[1], sources[2], sources[3]
    total = nearer = F32(0.0)
    passed = F32(tune[4])
    for i in range(len(ups)):
        share = min(max((acrosses[i] - start_across) / across, F32(0.0)), F32(1.0))
        travel = ups[i] - start_up - share * up
        miss = acrosses[i] - start_across - share * across
        width2 = F32(1.0) + max(travel, F32(0.0)) * (F32(0.04) + F32(0.01) * travel)
        far = travel / ranges[i]
        chance = fast_exp(max(F32(-0.5) * miss * miss / width2, F32(-20.0))) * F32(travel > 0.0)
        chance /= F32(1.0) + far * far * far * far
        before, after = ups[i] - start_up, ups[i] - start_up - up
        aside = acrosses[i] - start_across
        # A source that has been passed must be driven back to, and around.
        distance = np.sqrt(before * before + aside * aside) - passed * min(before, F32(0.0))
        missed = np.sqrt(after * after + (aside - across) * (aside - across)) - passed * min(after, F32(0.0))
        total += weights[i] * chance
        nearer += weights[i] * (distance - missed + chance * (missed - travel + (F32(1.0) - share) * length))
        weights[i] *= F32(1.0) - F32(0.9 * claim) * chance
    return total, nearer
