"""What a source predicts for a sample, and how likely the sample then is.

A source at distance d from a sample's back-traced path, where the gas has travelled s, gives

    log c = STRENGTH - DECAY log(sigma) - shape(d / sigma),   sigma^2 = CORE^2 + DIFFUSION s + (FAN s)^2

with a shape that is Gaussian near the axis and, as far as TAIL says, exponential far from it. The path is
turned by VEER (the vanes' error) and, where it predates the wind record, by UNSEEN. The measured log c
scatters about that logistically, is censored at the sample's threshold, and with probability GAPS falls
between filaments. Every capitalised quantity is inferred with the position.
"""

import numpy as np

from plumehound.belief import evidence as ev
from plumehound.kernels import F32, Array, fast_exp, fast_log, inline, kernel, subkernel

# Rows of a particle array. CORE, DIFFUSION, FAN, SCATTER and TAIL are logarithms; GAPS is a logit.
# GAIN is the log gain of a second kind of sensor in the team.
X, Y, STRENGTH, DECAY, CORE, DIFFUSION, FAN, SCATTER, GAPS, GAIN, TAIL, VEER, UNSEEN = range(13)
PARAMETERS = 13
# Rows of the working array.
(
    _CORE2,
    _DIFFUSION,
    _FAN2,
    _SCATTER,
    PRESENT,
    _TAIL,
    _MISS2,
    _ACROSS,
    _TRAVEL,
    _DOUBT,
    SHARPNESS,
    PREDICTED,
) = range(12)

_FALSE_WHIFFS = 0.001
_WILD = 1e-5


@subkernel
def unpack(particles: Array) -> Array:
    """A working array for `predict`, holding the parameters in their natural units."""
    work = np.zeros((PREDICTED + 1, particles.shape[1]), np.float32)
    for i in range(particles.shape[1]):
        work[_CORE2, i] = fast_exp(F32(2.0) * particles[CORE, i])
    for i in range(particles.shape[1]):
        work[_DIFFUSION, i] = fast_exp(particles[DIFFUSION, i])
    for i in range(particles.shape[1]):
        work[_FAN2, i] = fast_exp(F32(2.0) * particles[FAN, i])
    for i in range(particles.shape[1]):
        work[_SCATTER, i] = fast_exp(particles[SCATTER, i])
    for i in range(particles.shape[1]):
        work[PRESENT, i] = F32(1.0) / (F32(1.0) + fast_exp(particles[GAPS, i]))
    for i in range(particles.shape[1]):
        work[_TAIL, i] = fast_exp(particles[TAIL, i])
    return work


@subkernel
def enclose(particles: Array) -> tuple[float, float, float]:
    """Centre and radius of a circle around all the particles."""
    low_x = high_x = particles[X, 0]
    low_y = high_y = particles[Y, 0]
    for i in range(particles.shape[1]):
        low_x, high_x = min(low_x, particles[X, i]), max(high_x, particles[X, i])
        low_y, high_y = min(low_y, particles[Y, i]), max(high_y, particles[Y, i])
    return 0.5 * (low_x + high_x), 0.5 * (low_y + high_y), 0.5 * np.hypot(high_x - low_x, high_y - low_y)


@inline
def _leg_distance(row: Array, at: int, x: float, y: float) -> float:
    east, north = x - row[at + ev.LEG_X], y - row[at + ev.LEG_Y]
    dx, dy = row[at + ev.LEG_DX], row[at + ev.LEG_DY]
    along = min(max(east * dx + north * dy, 0.0), row[at + ev.LEG_LENGTH])
    return np.sqrt((east - along * dx) ** 2 + (north - along * dy) ** 2)


@kernel
def nearest_approach(row: Array, x: float, y: float) -> tuple[float, float]:
    """How near the row's path comes to a point, and how far the gas travels from there."""
    miss, travel = 1e30, 0.0
    for leg in range(int(row[ev.LEG_COUNT])):
        at = ev.PATH + leg * ev.LEG_SIZE
        distance = _leg_distance(row, at, x, y)
        if distance < miss:
            along = (x - row[at + ev.LEG_X]) * row[at + ev.LEG_DX] + (y - row[at + ev.LEG_Y]) * row[
                at + ev.LEG_DY
            ]
            along = min(max(along, 0.0), row[at + ev.LEG_LENGTH])
            miss, travel = distance, row[at + ev.LEG_TRAVEL] + along * row[at + ev.LEG_TRAVEL_RATE]
    return miss, travel


@subkernel
def predict(
    particles: Array,
    work: Array,
    circle: tuple[float, float, float],
    row: Array,
    shift_x: float,
    shift_y: float,
) -> None:
    """Fill work[PREDICTED] with each particle's log concentration for `row`, moved by the shift."""
    count = particles.shape[1]
    xs, ys = particles[X], particles[Y]
    miss2, across, travel, doubt = work[_MISS2], work[_ACROSS], work[_TRAVEL], work[_DOUBT]
    for i in range(count):
        miss2[i] = 1e30
    centre_x, centre_y = circle[0] - shift_x, circle[1] - shift_y
    reach = nearest_approach(row, centre_x, centre_y)[0] + 2.0 * circle[2] + 1e-3
    for leg in range(int(row[ev.LEG_COUNT])):
        at = ev.PATH + leg * ev.LEG_SIZE
        if _leg_distance(row, at, centre_x, centre_y) > reach:
            continue  # another leg is nearer to every particle
        x, y = F32(row[at + ev.LEG_X] + shift_x), F32(row[at + ev.LEG_Y] + shift_y)
        dx, dy, length = row[at + ev.LEG_DX], row[at + ev.LEG_DY], row[at + ev.LEG_LENGTH]
        travelled, travel_rate = row[at + ev.LEG_TRAVEL], row[at + ev.LEG_TRAVEL_RATE]
        doubted, doubt_rate = row[at + ev.LEG_DOUBT], row[at + ev.LEG_DOUBT_RATE]
        for i in range(count):
            east, north = xs[i] - x, ys[i] - y
            along = min(max(east * dx + north * dy, F32(0.0)), length)
            east, north = east - along * dx, north - along * dy
            distance2 = east * east + north * north
            nearer = F32(distance2 < miss2[i])
            miss2[i] = min(distance2, miss2[i])
            farther = F32(1.0) - nearer
            across[i] = nearer * (east * dy - north * dx) + farther * across[i]
            travel[i] = nearer * (travelled + along * travel_rate) + farther * travel[i]
            doubt[i] = nearer * (doubted + along * doubt_rate) + farther * doubt[i]
    blur2, kind = row[ev.BLUR2], row[ev.KIND]
    still = F32(0.25) * row[ev.STILLNESS]  # without wind, gas just thins out with distance
    core2, diffusion, fan2, predicted = work[_CORE2], work[_DIFFUSION], work[_FAN2], work[PREDICTED]
    strength, decay, gain, tail = particles[STRENGTH], particles[DECAY], particles[GAIN], work[_TAIL]
    veer, unseen, scatter, sharpness = particles[VEER], particles[UNSEEN], work[_SCATTER], work[SHARPNESS]
    for i in range(count):
        shift = veer[i] * travel[i] + unseen[i] * doubt[i]
        miss2[i] = max(miss2[i] + shift * (shift + F32(2.0) * across[i]), F32(0.0))
    for i in range(count):
        across[i] = core2[i] + blur2 + still * miss2[i] + travel[i] * (diffusion[i] + fan2[i] * travel[i])
    sigma2 = across
    for i in range(count):
        offset2 = miss2[i] / sigma2[i]
        miss2[i] = offset2 / (F32(1.0) + np.sqrt(F32(1.0) + offset2 * tail[i]))
    shape = miss2
    for i in range(count):
        predicted[i] = strength[i] + kind * gain[i] - F32(0.5) * decay[i] * fast_log(sigma2[i]) - shape[i]
    for i in range(count):
        # On the plume's flank, a small error in its place is a large one in concentration.
        slip2 = F32(0.06) + F32(0.1) * doubt[i] * doubt[i] / sigma2[i]
        sharpness[i] = F32(1.0) / np.sqrt(scatter[i] * scatter[i] + slip2 * min(shape[i], F32(6.0)))


@inline
def _false_density(row: Array) -> float:
    """Of a whiff's log concentration, where there is no source."""
    return _WILD + 2.0 * _FALSE_WHIFFS * np.exp(2.0 * min(row[ev.LOG_THRESHOLD] - row[ev.LOG_VALUE], 0.0))


@kernel
def blind_guess(rows: Array) -> float:
    """What `log_likelihood` would give to a model that only expects whiffs of some size now and then."""
    total = 0.0
    for index in range(len(rows)):
        row = rows[index]
        if row[ev.IS_WHIFF]:
            total += row[ev.WEIGHT] * np.log(1.0 + 0.05 / _false_density(row))
    return total


@kernel
def log_likelihood(particles: Array, rows: Array) -> Array:
    """Each particle's log likelihood of the rows, weighted by their WEIGHT, against there being no source."""
    count = particles.shape[1]
    work = unpack(particles)
    circle = enclose(particles)
    total = np.zeros(count, np.float32)
    predicted, sharpness, present = work[PREDICTED], work[SHARPNESS], work[PRESENT]
    for index in range(len(rows)):
        row = rows[index]
        predict(particles, work, circle, row, 0.0, 0.0)
        weight, value = row[ev.WEIGHT], row[ev.LOG_VALUE]
        if row[ev.IS_WHIFF]:
            against = F32(1.0 / _false_density(row))
            for i in range(count):
                odds = fast_exp(-min(abs(value - predicted[i]) * sharpness[i], F32(30.0)))
                density = present[i] * sharpness[i] * odds / ((F32(1.0) + odds) * (F32(1.0) + odds))
                total[i] += weight * fast_log(F32(1.0) + density * against)
        else:
            for i in range(count):
                odds = fast_exp(min((value - predicted[i]) * sharpness[i], F32(30.0)))
                total[i] += weight * fast_log(F32(1.0) - present[i] / (F32(1.0) + odds))
    return total
