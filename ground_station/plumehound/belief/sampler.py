"""Sequential Monte Carlo for the traced plume: tempering, resampling and Metropolis moves."""

import math
from typing import NamedTuple

import numpy as np

from houndcore import fence
from plumehound.belief import evidence as ev
from plumehound.belief import likelihood as lk
from plumehound.belief.likelihood import PARAMETERS, STRENGTH, X, Y, log_likelihood
from plumehound.belief.particles import normalise, scatter, systematic_resample, take
from plumehound.kernels import F32, Array, kernel

STRENGTH_OVER_PEAK = 1.1
_SWEEPS = 2
_UNIFORMS, _NORMALS = 5, 3  # for each particle in a sweep


class Prior(NamedTuple):
    """Uniform over the polygon; every other parameter is Gaussian."""

    polygon: Array
    mean: Array
    deviation: Array


def make_prior(polygon: Array, log_peak: float) -> Prior:
    """`log_peak` is the strongest whiff so far, which sets the scale of an uncalibrated sensor."""
    table = np.zeros((2, PARAMETERS), np.float32)
    table[:, STRENGTH] = log_peak + STRENGTH_OVER_PEAK, 2.3
    table[:, lk.DECAY] = 1.6, 0.51
    table[:, lk.CORE] = math.log(0.19), 0.37
    table[:, lk.DIFFUSION] = math.log(0.045), 0.94
    table[:, lk.FAN] = math.log(0.086), 0.7
    table[:, lk.SCATTER] = math.log(0.44), 0.5
    table[:, lk.GAPS] = -3.1, 1.0
    table[:, lk.GAIN] = 0.0, 2.0
    table[:, lk.TAIL] = -2.5, 1.2
    table[:, lk.VEER] = 0.0, 0.04
    table[:, lk.UNSEEN] = 0.0, 1.3
    return Prior(polygon, table[0], table[1])


def draw(prior: Prior, count: int, rng: np.random.Generator) -> Array:
    particles = prior.mean[:, None] + prior.deviation[:, None] * rng.standard_normal(
        (PARAMETERS, count), np.float32
    )
    particles[:STRENGTH] = scatter(prior.polygon, count, rng.random(), rng.random())
    return particles


def assimilate(
    particles: Array,
    log_weights: Array,
    rows: Array,
    known: int,
    trust: float,
    prior: Prior,
    max_stages: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, float]:
    """Bring particles that reflect rows[:known] up to all the rows, each raised to the power `trust`.

    Evidence that would leave too few particles goes in by stages, with resampling and moves between.
    Returns the particles, their log weights, and the log Bayes factor of the new rows against no source.
    """
    count = particles.shape[1]
    old_rows, new_rows = rows[:known], rows[known:]
    old, new = None, log_likelihood(particles, new_rows)
    absorbed = log_factor = 0.0
    for stage in range(max_stages):
        floor = 0.0 if stage == max_stages - 1 else (0.25 if known else 0.4) * count
        step, tempered, weights, effective, gained = _temper(log_weights, new, trust, 1.0 - absorbed, floor)
        log_factor += gained
        absorbed += step
        finished = absorbed > 1.0 - 1e-9
        if finished and stage == 0 and effective >= 0.5 * count:
            return particles, tempered, log_factor
        chosen = systematic_resample(weights, count, rng.random())
        particles, new, log_weights = take(particles, chosen), new[chosen], np.zeros(count, np.float32)
        old = log_likelihood(particles, old_rows) if old is None else old[chosen]
        for _ in range(_SWEEPS):
            uniforms, normals = rng.random((count, _UNIFORMS)), rng.standard_normal((count, _NORMALS))
            proposal = _propose(particles, prior, rows[-1], uniforms, normals)
            proposed = log_likelihood(proposal, old_rows), log_likelihood(proposal, new_rows)
            _accept(particles, (old, new), proposal, proposed, trust, absorbed, prior, uniforms)
        if finished:
            break
    return particles, log_weights, log_factor


@kernel
def _temper(log_weights: Array, new: Array, trust: float, step: float, floor: float) -> tuple:
    """The largest share of `new`, up to `step`, that leaves `floor` effective particles, and its effect."""
    tempered = np.empty(len(new), np.float32)
    while True:
        for i in range(len(new)):
            tempered[i] = log_weights[i] + F32(trust * step) * new[i]
        weights, effective = normalise(tempered)
        if effective >= floor or step < 1e-4:
            break
        step *= 0.7
    before, _ = normalise(log_weights)
    best = 0
    for i in range(len(new)):
        if weights[i] * before[i] > weights[best] * before[best]:
            best = i
    # Any one particle's weight before and after gives the ratio of the two normalising sums.
    return (
        step,
        tempered,
        weights,
        effective,
        trust * step * new[best] + math.log(before[best] / weights[best]),
    )


@kernel
def _propose(particles: Array, prior: Prior, latest: Array, uniforms: Array, normals: Array) -> Array:
    """Differential evolution follows the cloud's shape. The other steps do not shrink with the cloud,
    so one that has collapsed on the wrong place can still leave it."""
    count = particles.shape[1]
    proposal = np.empty((PARAMETERS, count), np.float32)
    upwind_x, upwind_y = latest[ev.PATH + ev.LEG_DX], latest[ev.PATH + ev.LEG_DY]
    for i in range(count):
        a, b, size = int(uniforms[i, 0] * count), int(uniforms[i, 1] * count), uniforms[i, 2]
        leaps = i % 4 == 0
        scale = F32(0.0 if leaps else 0.15 + 0.6 * size)
        for row in range(PARAMETERS):
            proposal[row, i] = particles[row, i] + scale * (particles[row, a] - particles[row, b])
        if leaps:
            along = normals[i, 0] * (0.4 + 6.0 * size * size * size)
            across = normals[i, 1] * (0.15 + 0.15 * abs(along))
            proposal[X, i] += along * upwind_x - across * upwind_y
            proposal[Y, i] += along * upwind_y + across * upwind_x
        row = STRENGTH + int(uniforms[i, 3] * (PARAMETERS - STRENGTH))
        proposal[row, i] += 0.25 * min(prior.deviation[row], 1.0) * normals[i, 2]
        if not fence.contains(prior.polygon, float(proposal[X, i]), float(proposal[Y, i])):
            for row in range(PARAMETERS):
                proposal[row, i] = particles[row, i]
    return proposal


@kernel
def _accept(
    particles: Array,
    fits: tuple[Array, Array],
    proposal: Array,
    proposed: tuple[Array, Array],
    trust: float,
    absorbed: float,
    prior: Prior,
    uniforms: Array,
) -> None:
    for i in range(particles.shape[1]):
        gain = trust * (proposed[0][i] - fits[0][i] + absorbed * (proposed[1][i] - fits[1][i]))
        for row in range(STRENGTH, PARAMETERS):
            before, after = particles[row, i] - prior.mean[row], proposal[row, i] - prior.mean[row]
            gain += (before * before - after * after) / (2.0 * prior.deviation[row] * prior.deviation[row])
        if gain > math.log(uniforms[i, 4] + 1e-300):
            fits[0][i], fits[1][i] = proposed[0][i], proposed[1][i]
            for row in range(PARAMETERS):
                particles[row, i] = proposal[row, i]
