"""The time-averaged plume of a steady source, and how likely averaged readings are under it.

At range r and an angle a from the wind, a source of rate Q at height h gives, at height z,

    c = Q / (2 pi u r s sz) * shape(a / s) * [exp(-(z - h)^2 / 2 sz^2) + exp(-(z + h)^2 / 2 sz^2)]

This is the Gaussian plume with ground reflection, in polar form so that it holds for wide plumes too.
The angular spread s and the depth sz are power laws of r; s also grows in light and turning wind.
The square root of c scatters as Student's t, most on the plume's flanks. Every coefficient is inferred.
"""

import math

import numpy as np

from plumehound.kernels import F32, Array, fast_exp, fast_log, kernel

# Rows of a particle array. All but the position, the powers, BEND, VEER and OFFSET are logarithms.
X, Y, RATE, HEIGHT, SPREAD, SPREAD_POWER, STIR, TURNING, DEPTH, DEPTH_POWER, BEND = range(11)
VEER, LAG, TAIL, QUIET, SCATTER, FLANK, OFFSET = range(11, 18)
# Columns of a row of evidence. TURN is the angle from this wind to the one before.
AT_X, AT_Y, AT_Z, VALUE, WEIGHT, TOWARD_X, TOWARD_Y, SLOWNESS, TURN, UNSTEADY, PER_SECOND = range(11)

_REFERENCE_M = 50.0
_SOURCE_SIZE_M = 0.5
_USUAL_SPREAD = 0.13
_LEAST_VARIANCE = 0.04


def compress(excess: Array) -> Array:
    """An excess, in units of the noise floor, as a VALUE. Neither peaks nor traces then rule the fit."""
    return 2.0 * (np.sqrt(1.0 + np.maximum(excess, -0.5)) - 1.0)


def expand(value: Array) -> Array:
    return np.maximum(1.0 + 0.5 * value, 0.0) ** 2 - 1.0


def prior(log_rate: float, height_m: float | None, vane_known: bool) -> Array:
    """Mean and deviation of the rows from RATE on. The spreads span Pasquill's classes A to F."""
    table = np.zeros((OFFSET + 1, 2))
    table[RATE] = log_rate, 2.5
    table[HEIGHT] = (math.log(1.8), 0.6) if height_m is None else (math.log(max(height_m, 0.05)), 0.05)
    table[SPREAD] = math.log(_USUAL_SPREAD), 0.6  # radians, at the reference range
    table[SPREAD_POWER] = -0.18, 0.07
    table[STIR] = math.log(0.2), 0.8  # crosswind gusts in m/s, which stay when the wind drops
    table[TURNING] = math.log(0.4), 0.5  # how much of the turn between readings happens within one
    table[DEPTH] = math.log(3.8), 0.5  # metres, at the reference range and the usual spread
    table[DEPTH_POWER] = 0.9, 0.15
    table[BEND] = 0.0, 0.08  # convection deepens a plume ever faster, an inversion ever slower
    table[VEER] = 0.0, math.radians(3 if vane_known else 10)  # between the vane and the plume's track
    table[LAG] = math.log(10.0), 1.0  # the sensor's, in seconds
    table[TAIL] = math.log(0.05), 1.0  # 0 is Gaussian; more makes the far flanks exponential
    table[QUIET] = math.log(0.25), 0.5
    table[SCATTER] = math.log(0.4), 0.6
    table[FLANK] = math.log(0.2), 0.6
    table[OFFSET] = 0.0, 0.2  # what is left of the background
    return table[RATE:]


_STIR2, _TURNING2, _LAG, _TAIL, _QUIET2, _SCATTER2, _FLANK2, _HEIGHT = range(8)
_BASE2, _OUT_X, _OUT_Y, _RANGE, _SPREAD2, _LEVEL, _MEAN, _VARIANCE = range(8, 16)


@kernel
def _unpack(particles: Array) -> Array:
    work = np.empty((_VARIANCE + 1, particles.shape[1]), np.float32)
    for into, row, power in (
        (_BASE2, SPREAD, 2), (_STIR2, STIR, 2), (_TURNING2, TURNING, 2), (_LAG, LAG, 1),
        (_TAIL, TAIL, 1), (_QUIET2, QUIET, 2), (_SCATTER2, SCATTER, 2), (_FLANK2, FLANK, 2),
        (_HEIGHT, HEIGHT, 1),
    ):  # fmt: skip
        for i in range(particles.shape[1]):
            work[into, i] = fast_exp(F32(power) * particles[row, i])
    return work


@kernel
def _place(particles: Array, work: Array, x: float, y: float, z: float) -> None:
    """What depends on the sensor's place alone. Each loop writes few arrays, so that it vectorises."""
    count = particles.shape[1]
    out_x, out_y, ranges, spread2, level = (
        work[_OUT_X],
        work[_OUT_Y],
        work[_RANGE],
        work[_SPREAD2],
        work[_LEVEL],
    )
    xs, ys, heights, log_range = particles[X], particles[Y], work[_HEIGHT], work[_MEAN]
    for i in range(count):
        ranges[i] = np.sqrt((x - xs[i]) * (x - xs[i]) + (y - ys[i]) * (y - ys[i]) + F32(0.01))
    for i in range(count):
        out_x[i], out_y[i] = (x - xs[i]) / ranges[i], (y - ys[i]) / ranges[i]
    for i in range(count):
        log_range[i] = fast_log(ranges[i] * F32(1.0 / _REFERENCE_M))
    spread, power = particles[SPREAD], particles[SPREAD_POWER]
    for i in range(count):
        near = F32(_SOURCE_SIZE_M / _USUAL_SPREAD) / ranges[i]
        spread2[i] = fast_exp(F32(2.0) * power[i] * log_range[i]) + near * near
    depth, power, bend, rate = particles[DEPTH], particles[DEPTH_POWER], particles[BEND], particles[RATE]
    for i in range(count):
        # Stable air makes a plume both narrow and shallow.
        log_depth = depth[i] + F32(0.5) * (spread[i] - F32(math.log(_USUAL_SPREAD)))
        log_depth += (power[i] + bend[i] * max(log_range[i], F32(0.0))) * log_range[i]
        sharpness = F32(1.0) / (fast_exp(F32(2.0) * log_depth) + F32(_SOURCE_SIZE_M**2))
        below, above = z - heights[i], z + heights[i]
        direct = fast_exp(rate[i] - F32(0.5) * below * below * sharpness)
        reflected = fast_exp(rate[i] - F32(0.5) * above * above * sharpness)
        level[i] = (direct + reflected) * np.sqrt(sharpness) / (F32(2.0 * math.pi) * ranges[i])


@kernel
def _expect(particles: Array, work: Array, row: Array) -> None:
    """Each particle's expected VALUE for the row, and its variance."""
    out_x, out_y, ranges, spread2, level = (
        work[_OUT_X],
        work[_OUT_Y],
        work[_RANGE],
        work[_SPREAD2],
        work[_LEVEL],
    )
    veer, lag, stir2, turning2, tail = particles[VEER], work[_LAG], work[_STIR2], work[_TURNING2], work[_TAIL]
    mean, variance, quiet2, scatter2, flank2 = (
        work[_MEAN], work[_VARIANCE], work[_QUIET2], work[_SCATTER2], work[_FLANK2]
    )  # fmt: skip
    east, north, slowness = row[TOWARD_X], row[TOWARD_Y], row[SLOWNESS]
    turn, unsteady, per_second = row[TURN], row[UNSTEADY], row[PER_SECOND]
    for i in range(len(mean)):
        # The gas met now rode the wind of half its journey ago.
        angle = veer[i] + turn * min((lag[i] + F32(0.5) * ranges[i] * slowness) * per_second, F32(1.0))
        half = F32(0.5) * angle * (F32(1.0) + angle * angle * F32(1.0 / 12.0))
        along, across = out_x[i] * east + out_y[i] * north, out_y[i] * east - out_x[i] * north
        cosine = (along * (F32(1.0) - half * half) + F32(2.0) * half * across) / (F32(1.0) + half * half)
        variance[i] = F32(2.0) * max(F32(1.0) - cosine, F32(0.0))
    offset, base2 = particles[OFFSET], work[_BASE2]
    for i in range(len(mean)):
        sharpness = F32(1.0) / (
            spread2[i] * (base2[i] + stir2[i] * slowness * slowness) + turning2[i] * unsteady
        )
        offset2 = variance[i] * sharpness
        variance[i] = min(offset2 / (F32(1.0) + np.sqrt(F32(1.0) + tail[i] * offset2)), F32(30.0))
        mean[i] = level[i] * slowness * np.sqrt(sharpness)
    for i in range(len(mean)):
        fringe = fast_exp(F32(-0.25) * variance[i])
        excess = mean[i] * (fringe * fringe) * (fringe * fringe)
        root, wide = np.sqrt(F32(1.0) + excess), np.sqrt(F32(1.0) + mean[i] * fringe) - F32(1.0)
        flank = F32(4.0) * wide * wide * min(variance[i], F32(1.0))
        variance[i] = quiet2[i] + scatter2[i] * excess * excess / (F32(1.0) + excess) + flank2[i] * flank
        mean[i] = root
    for i in range(len(mean)):
        mean[i], variance[i] = F32(2.0) * (mean[i] - F32(1.0)) + offset[i], variance[i] + F32(_LEAST_VARIANCE)


@kernel
def _moved(rows: Array, index: int) -> bool:
    row, before = rows[index], rows[index - 1]
    return index == 0 or row[AT_X] != before[AT_X] or row[AT_Y] != before[AT_Y] or row[AT_Z] != before[AT_Z]


@kernel
def log_likelihood(particles: Array, rows: Array) -> Array:
    """Rows from one place should be next to each other."""
    work = _unpack(particles)
    total = np.zeros(particles.shape[1], np.float32)
    mean, variance = work[_MEAN], work[_VARIANCE]
    for index, row in enumerate(rows):
        if _moved(rows, index):
            _place(particles, work, row[AT_X], row[AT_Y], row[AT_Z])
        _expect(particles, work, row)
        value, weight = row[VALUE], F32(0.5) * row[WEIGHT]
        for i in range(len(total)):
            # Student's t with eleven degrees of freedom.
            stretch = F32(1.0) + (value - mean[i]) * (value - mean[i]) / (F32(11.0) * variance[i])
            stretch = min(stretch * stretch * stretch, F32(1e7))
            stretch *= stretch
            total[i] -= weight * fast_log(variance[i] * stretch * stretch)
    return total


@kernel
def expected(particles: Array, rows: Array) -> Array:
    """[row, particle] of the expected VALUE, and the same of its variance."""
    work = _unpack(particles)
    result = np.empty((2, len(rows), particles.shape[1]), np.float32)
    for index, row in enumerate(rows):
        if _moved(rows, index):
            _place(particles, work, row[AT_X], row[AT_Y], row[AT_Z])
        _expect(particles, work, row)
        for i in range(particles.shape[1]):
            result[0, index, i], result[1, index, i] = work[_MEAN, i], work[_VARIANCE, i]
    return result
