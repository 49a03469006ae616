"""What each particle predicts at each robot's candidate positions, tabulated once for the consensus.

On a lattice, the place a robot has reached and the one it has left were both candidates a step ago, so
their tables are kept for as long as the particles stand still.
"""

import math

import numpy as np

from plumehound.belief.isotropic import Model, hit_chance, log_hit_rates
from plumehound.kernels import F32, Array, fast_exp, fast_log, kernel, subkernel

RENYI, ENTROPY_DROP, READING_ENTROPY = range(3)
GRAVITY_EXPONENT = 0.1
_GRAVITY_NEAREST_M = 4.0  # the pull is singular at 0; within two steps it is held level
_LEAST_CHANCE = 1e-7
_POWER_CAP = 14.0  # above alpha = 1 the powers are negative; this keeps a product of five finite

# Rows of a table: P(hit); for Rényi P(hit) and P(miss) to the power 1 - alpha; the pull or the distance.
HIT, HIT_POWER, MISS_POWER, REACH = range(4)
TABLE_ROWS = 4
OWN_ENTROPY = HIT_POWER  # without Rényi this row holds the entropy to take off the joint outcome's
_LANES = 16  # floats in a cache line

# (measure, alpha, gravity, haste), for information (1 - gravity) + gravity pull - haste distance.
# At most one of gravity and haste is above zero.
Objective = tuple[int, float, float, float]


def aligned_rows(shape: tuple[int, ...], count: int) -> Array:
    """Zeroed rows of at least `count` floats. Each starts a cache line, so no vector straddles two."""
    width = -(-count // _LANES) * _LANES
    size = math.prod(shape) * width
    buffer = np.zeros(size + _LANES, np.float32)
    start = -(buffer.ctypes.data // buffer.itemsize) % _LANES
    return buffer[start : start + size].reshape(*shape, width)


@kernel
def tabulate(
    particles: Array,
    weights: Array,
    model: Model,
    moves: Array,
    origin: Array,
    objective: Objective,
    tables: Array,
    places: Array,
) -> tuple[Array, Array]:
    """Bring tables[robot, slot] up to date; `places` says which position each holds, NaN for none.

    Returns the slot of each robot's move, and the belief's mean of each row of that move's table.
    """
    robots, options = moves.shape[:2]
    slots = np.empty((robots, options), np.int64)
    means = np.empty((robots, options, TABLE_ROWS))
    for robot in range(robots):
        taken = 0
        for move in range(options):
            slots[robot, move] = -1
            for slot in range(options):
                east, north = (
                    places[robot, slot, 0] - moves[robot, move, 0],
                    places[robot, slot, 1] - moves[robot, move, 1],
                )
                if abs(east) + abs(north) < 1e-9 and not taken >> slot & 1:
                    slots[robot, move], taken = slot, taken | 1 << slot
                    break
        slot = 0
        for move in range(options):
            if slots[robot, move] < 0:
                while taken >> slot & 1:
                    slot += 1
                slots[robot, move], taken = slot, taken | 1 << slot
                x, y = moves[robot, move, 0], moves[robot, move, 1]
                places[robot, slot, 0], places[robot, slot, 1] = x, y
                _fill(tables[robot, slot], particles, model, x - origin[0], y - origin[1], objective)
            table = tables[robot, slots[robot, move]]
            for row, mean in enumerate(_row_means(table, weights)):
                means[robot, move, row] = mean
            if objective[0] == READING_ENTROPY:
                means[robot, move, OWN_ENTROPY] = -_count_entropy(table[MISS_POWER], table[HIT], weights)
    return slots, means


@subkernel
def _row_means(table: Array, weights: Array) -> tuple[float, float, float, float]:
    a = b = c = d = F32(0.0)
    for i in range(len(weights)):
        a += weights[i] * table[0, i]
        b += weights[i] * table[1, i]
        c += weights[i] * table[2, i]
        d += weights[i] * table[3, i]
    return a, b, c, d


@subkernel
def _fill(table: Array, particles: Array, model: Model, x: float, y: float, objective: Objective) -> None:
    measure, alpha, gravity, haste = objective
    count = particles.shape[1]
    hit, own, means, reach = table[HIT], table[HIT_POWER], table[MISS_POWER], table[REACH]
    log_hit_rates(particles, x, y, model, means, reach)
    if gravity > 0 or haste > 0:
        log_length = F32(-math.log(model[2]))
        exponent = F32(-GRAVITY_EXPONENT if gravity > 0 else 1.0)
        nearest = F32(math.log(_GRAVITY_NEAREST_M) if gravity > 0 else -10.0)
        for i in range(count):
            reach[i] = fast_exp(exponent * max(reach[i] + log_length, nearest))
    for i in range(count):
        means[i] = fast_exp(min(max(means[i], F32(math.log(_LEAST_CHANCE))), F32(10.0)))
    for i in range(count):
        hit[i] = hit_chance(means[i])
    if measure == READING_ENTROPY:
        return
    for i in range(count):
        own[i] = fast_log(hit[i])
    if measure == ENTROPY_DROP:
        for i in range(count):
            own[i] = (F32(1.0) - hit[i]) * means[i] - hit[i] * own[i]
        return
    power, cap = F32(1.0 - alpha), F32(_POWER_CAP)
    for i in range(count):
        own[i] = fast_exp(min(power * own[i], cap))
    for i in range(count):
        means[i] = fast_exp(min(-power * min(means[i], cap), cap))


@subkernel
def _count_entropy(means: Array, hit: Array, weights: Array) -> float:
    """What the number of hits adds to the entropy of hit or no hit, from its variance.

    Without it, entrotaxis parks for good where a hit has even odds, and never reaches the source.
    """
    chance = mean = square = F32(1e-20)
    for i in range(len(weights)):
        chance += weights[i] * hit[i]
        mean += weights[i] * means[i]
        square += weights[i] * means[i] * (F32(1.0) + means[i])
    variance = max(square / chance - (mean / chance) ** 2, 0.0)
    return 0.5 * chance * math.log1p(2.0 * math.pi * math.e * variance)
