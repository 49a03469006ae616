"""The check that keeps `found` honest: the plume must be seen to begin at the estimate.

A filter can grow sure of a range from how the plume widens and fades, and those laws differ from site
to site. Clean air just upwind of strong gas does not.
"""

import math

import numpy as np

from plumehound.belief import evidence as ev
from plumehound.belief import likelihood as lk
from plumehound.kernels import Array, kernel

_NEAR_M = 5.0
_UPWIND_M = 1.3
_TRACE = 1.5  # gas upwind counts as cleaner only if it is this many nats weaker
_JUMPS = 1.5
_CALM = 1.6  # beyond this much travel per metre of path, the air has no direction to speak of


@kernel
def inspect(rows: Array, x: float, y: float, log_gain: float) -> tuple[float, float, float]:
    """What the samples say of a source at (x, y): how near one was taken, how much clear gas had just come
    past it, and the evidence, in nats, that the air upwind of it is cleaner than the air downwind.

    The last is a rank test, so it asks for more samples by itself where the plume is patchy.
    """
    downwind = np.empty((len(rows), 3))  # weight, log level, whether a whiff
    count = 0
    nearest_m, gas, jumps, last_gas_s = 1e30, 0.0, 0.0, -1e30
    for index in range(len(rows)):
        row = rows[index]
        distance = math.hypot(row[ev.PATH + ev.LEG_X] - x, row[ev.PATH + ev.LEG_Y] - y)
        nearest_m = min(nearest_m, distance)
        if distance < _NEAR_M:
            miss, travel = lk.nearest_approach(row, x, y)
            weight = math.exp(-0.5 * (miss / (0.4 + 0.15 * travel)) ** 2)
            if row[ev.IS_WHIFF] and miss < 1.0 + 0.15 * travel:
                gas += min(max(row[ev.LOG_VALUE] - row[ev.LOG_THRESHOLD], 0.0), 2.0)
                jumps += max(abs(row[ev.JUMP]) - 0.2, 0.0)
                last_gas_s = max(last_gas_s, row[ev.TIME] if weight > 0.1 else -1e30)
            if travel > 0.3 or (row[ev.IS_WHIFF] and miss < 0.7):
                downwind[count, 0], downwind[count, 2] = weight, row[ev.IS_WHIFF]
                downwind[count, 1] = row[ev.LOG_VALUE] - row[ev.KIND] * log_gain
                count += 1
    evidence = 0.0
    for index in range(len(rows)):
        row = rows[index]
        east, north = row[ev.PATH + ev.LEG_X] - x, row[ev.PATH + ev.LEG_Y] - y
        dx, dy = row[ev.PATH + ev.LEG_DX], row[ev.PATH + ev.LEG_DY]
        upwind, across = east * dx + north * dy, east * dy - north * dx
        if not _UPWIND_M < upwind < _NEAR_M or row[ev.PATH + ev.LEG_TRAVEL_RATE] > _CALM:
            continue
        level = row[ev.LOG_VALUE] - row[ev.KIND] * log_gain
        level += _TRACE * row[ev.IS_WHIFF]
        lower, total = 0.4, 0.8
        for i in range(count):
            if downwind[i, 2]:
                lower += downwind[i, 0] / (1.0 + math.exp(min(3.0 * (downwind[i, 1] - level - 0.3), 30.0)))
            elif downwind[i, 1] < level + 0.7:
                lower += downwind[i, 0]
            else:
                continue  # a blank with a higher threshold cannot be ranked
            total += downwind[i, 0]
        verdict = -math.log(lower / total) - 0.4
        if row[ev.IS_WHIFF]:
            verdict -= 3.0 * lower / total  # as much gas upwind as downwind speaks against the place
        if row[ev.TIME] > last_gas_s + 1.5:
            verdict = min(verdict, 0.0)  # the whole plume may have swung away
        # Clean air counts only on the line of the wind; gas counts beside it too.
        width_m = 0.6 + 0.1 * upwind if verdict > 0.0 or not row[ev.IS_WHIFF] else 1.5 + 0.3 * upwind
        evidence += verdict * math.exp(-0.5 * (across / width_m) ** 2)
    # Beside a source the level leaps from one second to the next. Drift never does.
    return nearest_m, gas if jumps > _JUMPS else 0.0, evidence
