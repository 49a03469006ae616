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
_UPWIND_M = 1.1
_TRACE = 1.7  # gas upwind counts as cleaner only if it is this many nats weaker
_JUMPS = 1.5
_CALM = 1.4  # beyond this much travel per metre of path, the air has no direction to speak of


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
            weight = math.exp(-0.5 * (miss / (0.4 + 0.11 * travel)) ** 2)
            if row[ev.IS_WHIFF] and miss < 1.2 + 0.12 * travel:
                gas += min(max(row[ev.LOG_VALUE] - row[ev.LOG_THRESHOLD], 0.0), 2.0)
                jumps += max(abs(row[ev.JUMP]) - 0.2, 0.0)
                last_gas_s = max(last_gas_s, row[ev.TIME] if weight > 0.1 else -1e30)
            if travel > 0.37 or (row[ev.IS_WHIFF] and miss < 0.7):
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
        lower, total = 0.34, 1.1
        for i in range(count):
            if downwind[i, 2]:
                lower += downwind[i, 0] / (1.0 + math.exp(min(2.4 * (downwind[i, 1] - level - 0.3), 30.0)))
            elif downwind[i, 1] < level + 0.65:
                lower += downwind[i, 0]
            else:
                continue  # a blank with a higher threshold cannot be ranked
            total += downwind[i, 0]
        verdict = -math.log(lower / total) - 0.3
        if row[ev.IS_WHIFF]:
            verdict -= 2.7 * lower / total  # as much gas upwind as downwind speaks against the place
        if row[ev.TIME] > last_gas_s + 1.5:
            verdict = min(verdict, 0.0)  # the whole plume may have swung away
        # Clean air counts only on the line of the wind; gas counts beside it too.
        width_m = 0.48 + 0.1 * upwind if verdict > 0.0 or not row[ev.IS_WHIFF] else 1.5 + 0.3 * upwind
        evidence += verdict * math.exp(-0.5 * (across / width_m) ** 2)
    # Beside a source the level leaps from one second to the next. Drift never does.
    return nearest_m, gas if jumps > _JUMPS else 0.0, evidence


@kernel
def doubt(
    rows: Array,
    x: float,
    y: float,
    log_gain: float,
    radius: float,
    cleaner: float,
    settled_s: float,
    misfit: float,
) -> float:
    """Roughly the log odds that a source placed at (x, y) is out by more than the confirmation radius.

    `radius` is the belief's, as a share of that. The weights were fitted to simulated searches in plumes of
    three kinds.
    """
    floor, peak, peak_away = 1e30, -1e30, -1e30
    whiffs, probes, gas_age_s = 0, 0, 40.0
    for index in range(len(rows)):
        row = rows[index]
        east, north = row[ev.PATH + ev.LEG_X] - x, row[ev.PATH + ev.LEG_Y] - y
        dx, dy = row[ev.PATH + ev.LEG_DX], row[ev.PATH + ev.LEG_DY]
        distance, age_s = math.hypot(east, north), rows[-1, ev.TIME] - row[ev.TIME]
        floor = min(floor, row[ev.LOG_THRESHOLD] - row[ev.KIND] * log_gain)
        if east * dx + north * dy > 0.52 and abs(east * dy - north * dx) < 1.0:
            probes += distance < _NEAR_M and age_s < 20.0
        if row[ev.IS_WHIFF]:
            level = row[ev.LOG_VALUE] - row[ev.KIND] * log_gain
            if distance < 1.6:
                peak = max(peak, level)
            else:
                peak_away = max(peak_away, level)
            if distance < 3.4:
                whiffs, gas_age_s = whiffs + 1, min(gas_age_s, max(age_s, 0.0))
    rise = max(peak, floor) - max(peak_away, floor)  # gas is much stronger at a source than anywhere else
    odds = -5.9 + 4.8 * radius - 0.45 * math.asinh(cleaner) - 0.44 * rise - 0.39 * math.log1p(settled_s)
    odds += 0.67 * math.log1p(whiffs) - 1.0 * math.log1p(probes)
    return odds + 0.79 * math.log1p(misfit) + 0.37 * math.log1p(gas_age_s)
