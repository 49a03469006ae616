"""The team's choice among lattice moves: each robot in turn gives its best reply to the others' choices.

Readings are independent given the source, so a joint outcome's likelihood is a product over robots.
Each candidate position is tabulated once, and scoring a joint move is then a few dot products.
"""

import math

import numpy as np

from plumehound.kernels import F32, Array, kernel, subkernel
from plumehound.navigation import collides
from plumehound.strategies.candidates import HIT, HIT_POWER, MISS_POWER, OWN_ENTROPY, REACH, RENYI, Objective

MAX_ROUNDS = 8
# Up to this team size all 2^N joint outcomes count. Beyond it a robot weighs only its nearest teammates.
EXACT_TEAM = 5
_NEIGHBOURS = 2


@kernel
def score_moves(
    tables: Array,
    slots: Array,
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
    measure, alpha, gravity, haste = objective
    is_renyi = measure == RENYI
    # For each joint outcome of the partners: weight x likelihood, and weight x likelihood^(1 - alpha).
    for row in range(2):
        first = scratch[0, row]
        for i in range(count):
            first[i] = weights[i]
    outcomes = 1
    for partner in partners:
        table = tables[partner, slots[partner, chosen[partner]]]
        hit, hit_power, miss_power = table[HIT], table[HIT_POWER], table[MISS_POWER]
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

    others_reach = others_squares = 0.0
    for other in range(len(chosen)):
        if other != robot:
            others_reach += scalars[other, chosen[other], REACH]
            others_squares += scalars[other, chosen[other], REACH] ** 2
    scores = np.empty(tables.shape[1])
    for move in range(len(scores)):
        table = tables[robot, slots[robot, move]]
        hit, hit_power, miss_power = table[HIT], table[HIT_POWER], table[MISS_POWER]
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
                information += (p_hit * math.log(hit_sum) + p_miss * math.log(miss_sum)) / (alpha - 1.0)
            else:
                for i in range(count):
                    p_hit += plain[i] * hit[i]
                    p_miss += plain[i] * (F32(1.0) - hit[i])
            entropy = -p_hit * math.log(p_hit) - p_miss * math.log(p_miss)
            information += -entropy if is_renyi else entropy
        information -= scalars[robot, move, OWN_ENTROPY]
        for partner in partners:
            information -= scalars[partner, chosen[partner], OWN_ENTROPY]
        reach, reach_squares = (
            others_reach + scalars[robot, move, REACH],
            others_squares + scalars[robot, move, REACH] ** 2,
        )
        if gravity > 0:  # each robot's share g of the pull, times its pull
            information += gravity * (reach_squares / reach - information)
        scores[move] = information - haste * reach
    return scores


@subkernel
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
    slots: Array,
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
        scores = score_moves(tables, slots, scalars, weights, chosen, robot, partners, objective, scratch)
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
