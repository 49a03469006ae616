"""The team's choice among lattice moves: each robot in turn gives its best reply to the others' choices.

Readings are independent given the source, so a joint outcome's likelihood is a product over robots.
Each candidate position is tabulated once, and scoring a joint move is then a few dot products.
"""

import math
from typing import NamedTuple

import numpy as np

from plumehound.belief.isotropic import LOG_RATE, Model, X, Y, hit_chance, log_hit_rate
from plumehound.kernels import F32, Array, fast_exp, fast_log, kernel
from plumehound.navigation import collides

RENYI, ENTROPY_DROP, READING_ENTROPY = range(3)
GRAVITY_EXPONENT = 0.1
_GRAVITY_NEAREST_M = 2.0  # the pull is singular at 0; within one step it is held level
MAX_ROUNDS = 8
# Up to this team size all 2^N joint outcomes count. Beyond it a robot weighs only its nearest teammates.
EXACT_TEAM = 5
_NEIGHBOURS = 2
_LEAST_CHANCE = 1e-7
# Columns of a candidate's scalars.
_GRAVITY, _OWN_ENTROPY, _DISTANCE = range(3)


class Objective(NamedTuple):
    """information * (1 - gravity) + gravity * potential - haste * expected distance"""

    measure: int
    alpha: float
    gravity: float
    haste: float


@kernel
def tabulate(
    particles: Array,
    weights: Array,
    model: Model,
    moves: Array,
    origin: Array,
    objective: Objective,
    tables: Array,
) -> Array:
    """Fill tables[robot, move] with each particle's P(hit), P(hit)^(1 - alpha) and P(miss)^(1 - alpha).

    Returns each candidate's gravity, the entropy to take off the joint outcome's, and expected distance.
    """
    xs, ys, log_rates = particles[X], particles[Y], particles[LOG_RATE]
    scalars = np.zeros((moves.shape[0], moves.shape[1], 3))
    power = F32(1.0 - objective.alpha)
    # Above alpha = 1 the powers are negative; bounding them keeps a product of five finite.
    cap = F32(14.0)
    nearest = F32(math.log(_GRAVITY_NEAREST_M * model.inverse_length))
    means = np.empty(len(xs), np.float32)
    for robot in range(moves.shape[0]):
        for move in range(moves.shape[1]):
            x, y = F32(moves[robot, move, 0] - origin[0]), F32(moves[robot, move, 1] - origin[1])
            hit, hit_power, miss_power = (
                tables[robot, move, 0],
                tables[robot, move, 1],
                tables[robot, move, 2],
            )
            for i in range(len(xs)):
                means[i], miss_power[i] = log_hit_rate(x - xs[i], y - ys[i], log_rates[i], model)
            if objective.gravity > 0:
                total = F32(0.0)
                for i in range(len(xs)):
                    total += weights[i] * fast_exp(F32(-GRAVITY_EXPONENT) * max(miss_power[i], nearest))
                scalars[robot, move, _GRAVITY] = total * model.inverse_length**GRAVITY_EXPONENT
            if objective.haste > 0:
                total = F32(0.0)
                for i in range(len(xs)):
                    total += weights[i] * fast_exp(miss_power[i])
                scalars[robot, move, _DISTANCE] = total / model.inverse_length
            for i in range(len(xs)):
                means[i] = fast_exp(min(max(means[i], F32(math.log(_LEAST_CHANCE))), F32(10.0)))
            for i in range(len(xs)):
                hit[i] = hit_chance(means[i])
            if objective.measure == RENYI:
                for i in range(len(xs)):
                    hit_power[i] = fast_exp(min(power * fast_log(hit[i]), cap))
                for i in range(len(xs)):
                    miss_power[i] = fast_exp(min(-power * min(means[i], cap), cap))
            elif objective.measure == ENTROPY_DROP:
                total = F32(0.0)
                for i in range(len(xs)):
                    total += weights[i] * ((F32(1.0) - hit[i]) * means[i] - hit[i] * fast_log(hit[i]))
                scalars[robot, move, _OWN_ENTROPY] = total
            else:
                scalars[robot, move, _OWN_ENTROPY] = -_count_entropy(means, hit, weights)
    return scalars


@kernel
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


@kernel
def score_moves(
    tables: Array,
    scalars: Array,
    weights: Array,
    chosen: Array,
    robot: int,
    partners: Array,
    objective: Objective,
    scratch: Array,
) -> Array:
    """The team's objective for each move of `robot`, while the others keep their `chosen` moves."""
    count = len(weights)
    is_renyi = objective.measure == RENYI
    # For each joint outcome of the partners: weight x likelihood, and weight x likelihood^(1 - alpha).
    for i in range(count):
        scratch[0, 0, i] = scratch[0, 1, i] = weights[i]
    outcomes = 1
    for partner in partners:
        table = tables[partner, chosen[partner]]
        hit, hit_power, miss_power = table[0], table[1], table[2]
        for outcome in range(outcomes):
            old, new = scratch[outcome, 0], scratch[outcomes + outcome, 0]
            for i in range(count):
                new[i] = old[i] * hit[i] + F32(1e-28)  # clear of the slow subnormal range
            for i in range(count):
                old[i] = old[i] * (F32(1.0) - hit[i]) + F32(1e-28)
            if is_renyi:
                old, new = scratch[outcome, 1], scratch[outcomes + outcome, 1]
                for i in range(count):
                    new[i] = old[i] * hit_power[i] + F32(1e-28)
                for i in range(count):
                    old[i] = old[i] * miss_power[i] + F32(1e-28)
        outcomes *= 2

    scores = np.empty(tables.shape[1])
    for move in range(len(scores)):
        hit, hit_power, miss_power = tables[robot, move, 0], tables[robot, move, 1], tables[robot, move, 2]
        information = 0.0
        for outcome in range(outcomes):
            plain, powered = scratch[outcome, 0], scratch[outcome, 1]
            p_hit = p_miss = hit_sum = miss_sum = F32(1e-30)
            if is_renyi:
                for i in range(count):
                    p_hit += plain[i] * hit[i]
                    p_miss += plain[i] * (F32(1.0) - hit[i])
                    hit_sum += powered[i] * hit_power[i]
                    miss_sum += powered[i] * miss_power[i]
                information += (p_hit * math.log(hit_sum) + p_miss * math.log(miss_sum)) / (
                    objective.alpha - 1.0
                )
            else:
                for i in range(count):
                    p_hit += plain[i] * hit[i]
                    p_miss += plain[i] * (F32(1.0) - hit[i])
            entropy = -p_hit * math.log(p_hit) - p_miss * math.log(p_miss)
            information += -entropy if is_renyi else entropy
        information -= scalars[robot, move, _OWN_ENTROPY]
        for partner in partners:
            information -= scalars[partner, chosen[partner], _OWN_ENTROPY]
        gravity = gravity_squares = distance = 0.0
        for other in range(len(chosen)):
            own = scalars[other, move if other == robot else chosen[other]]
            gravity += own[_GRAVITY]
            gravity_squares += own[_GRAVITY] ** 2
            distance += own[_DISTANCE]
        potential = gravity_squares / max(gravity, 1e-30)  # each robot's share g of the pull, times its pull
        scores[move] = (
            information + objective.gravity * (potential - information) - objective.haste * distance
        )
    return scores


@kernel
def _partners(moves: Array, robot: int) -> Array:
    count = len(moves) - 1 if len(moves) <= EXACT_TEAM else _NEIGHBOURS
    partners = np.full(count, robot)
    for slot in range(count):
        nearest, choice = 1e30, robot
        for other in range(len(moves)):
            distance = math.hypot(
                moves[other, 0, 0] - moves[robot, 0, 0], moves[other, 0, 1] - moves[robot, 0, 1]
            )
            for earlier in range(slot):
                distance += 1e30 * (partners[earlier] == other)
            if other != robot and distance < nearest:
                nearest, choice = distance, other
        partners[slot] = choice
    return partners


@kernel
def agree(
    tables: Array,
    scalars: Array,
    weights: Array,
    moves: Array,
    is_open: Array,
    spacing_m: float,
    objective: Objective,
    scratch: Array,
) -> Array:
    """Each robot's move. The first round is the provisional one, in which each robot reasons alone."""
    robots = len(moves)
    chosen = np.zeros(robots, np.int64)
    settled = 0
    for turn in range(robots * (MAX_ROUNDS + 1)):
        robot = turn % robots
        partners = _partners(moves, robot)[: 0 if turn < robots else EXACT_TEAM]
        scores = score_moves(tables, scalars, weights, chosen, robot, partners, objective, scratch)
        best = before = chosen[robot]
        for move in range(len(scores)):
            if (
                is_open[robot, move]
                and scores[move] > scores[best]
                and not collides(moves, chosen, robot, move, spacing_m)
            ):
                best = move
        chosen[robot] = best
        settled = 0 if turn < robots else settled + 1 if best == before else 1
        if settled == robots:
            break
    return chosen
