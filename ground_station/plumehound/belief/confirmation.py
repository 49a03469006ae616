"""The check that keeps `found` honest: the plume must be seen to begin at the estimate.

A filter can grow sure of a range from how the plume widens and fades, and those laws differ from site
to site. Clean air just upwind of strong gas does not.
"""

import math

import numpy as np

from plumehound.belief import evidence as ev
from plumehound.belief import likelihood as lk
from plumehound.kernels import Array, kernel

_NEAR_M = 4.0
_SHIFTS_M = (2.5, 5.0, 12.0)


@kernel
def gas_nearby(rows: Array, x: float, y: float) -> float:
    """The weight of clear whiffs whose air had just come past (x, y)."""
    total = 0.0
    for row in rows:
        if row[ev.IS_WHIFF]:
            miss, travel = lk.nearest_approach(row, x, y)
            if miss < 1.0 + 0.15 * travel and travel < 1.5 * _NEAR_M:
                total += min(max(row[ev.LOG_VALUE] - row[ev.LOG_THRESHOLD], 0.0), 2.0)
    return total


@kernel
def upwind_refutation(sources: Array, rows: Array, upwind: tuple[float, float], x: float, y: float) -> Array:
    """For each distance in _SHIFTS_M, the log odds against a source that much farther upwind, and that much
    stronger, from the gas that it should have brought near (x, y) and did not."""
    ceilings = np.empty_like(rows)
    count = 0
    for row in rows:
        if math.hypot(row[ev.PATH + ev.LEG_X] - x, row[ev.PATH + ev.LEG_Y] - y) < 2.0 * _NEAR_M:
            for column in range(len(row)):
                ceilings[count, column] = row[column]
            ceilings[count, ev.LOG_VALUE] += row[ev.IS_WHIFF]
            ceilings[count, ev.IS_WHIFF] = 0.0
            count += 1
    here = lk.log_likelihood(sources, ceilings[:count])
    odds = np.empty(len(_SHIFTS_M))
    for index, shift_m in enumerate(_SHIFTS_M):
        rivals = sources.copy()
        for i in range(sources.shape[1]):
            rivals[lk.X, i] += shift_m * upwind[0]
            rivals[lk.Y, i] += shift_m * upwind[1]
            widening = lk.width2(sources, i, shift_m + 2.0) / lk.width2(sources, i, 2.0)
            rivals[lk.STRENGTH, i] += 0.5 * sources[lk.DECAY, i] * math.log(widening)
        there = lk.log_likelihood(rivals, ceilings[:count])
        odds[index] = (here.sum() - there.sum()) / len(here)
    return odds
