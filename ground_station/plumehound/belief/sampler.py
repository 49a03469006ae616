"""Sequential Monte Carlo for the traced plume: tempering, resampling and Metropolis moves."""

import math
from typing import NamedTuple

import numpy as np

from houndcore import fence
from plumehound.belief import evidence as ev
from plumehound.belief import likelihood as lk
from plumehound.belief.likelihood import PARAMETERS, STRENGTH, X, Y, log_likelihood
from plumehound.belief.particles import normalise, systematic_resample, take
from plumehound.kernels import F32, Array, kernel


class Prior(NamedTuple):
    """Uniform over the polygon; every other parameter is Gaussian."""

    polygon: Array
    mean: Array
    deviation: Array


def make_prior(polygon: Array, log_level: float) -> Prior:
    """`log_level` is the strongest whiff so far, which sets the scale of an uncalibrated sensor."""
    table = np.zeros((2, PARAMETERS), np.float32)
    table[:, X] = table[:, Y] = 0.0, 1e9
    table[:, STRENGTH] = log_level + 1.0, 2.5
    table[:, lk.DECAY] = 1.6, 0.4
    table[:, lk.CORE] = math.log(0.35), 0.5
    table[:, lk.DIFFUSION] = math.log(0.04), 1.1
    table[:, lk.FAN] = math.log(0.07), 0.7
    table[:, lk.SCATTER] = math.log(0.5), 0.4
    table[:, lk.GAPS] = -2.2, 1.0
    table[:, lk.GAIN] = 0.0, 2.0
    table[:, lk.TAIL] = -2.5, 1.2
    table[:, lk.VEER] = 0.0, 0.04
    table[:, lk.UNSEEN] = 0.0, 1.3
    return Prior(polygon, table[0], table[1])


@kernel
def draw(prior: Prior, count: int, half_size: Array, rng: np.random.Generator) -> Array:
    particles = np.empty((PARAMETERS, count), np.float32)
    for i in range(count):
        for row in range(STRENGTH, PARAMETERS):
            particles[row, i] = prior.mean[row] + prior.deviation[row] * rng.standard_normal()
        while True:
            particles[X, i] = (2.0 * rng.random() - 1.0) * half_size[0]
            particles[Y, i] = (2.0 * rng.random() - 1.0) * half_size[1]
            if fence.contains(prior.polygon, particles[X, i], particles[Y, i]):
                break
    return particles


@kernel
def _log_prior(particles: Array, prior: Prior) -> Array:
    total = np.zeros(particles.shape[1], np.float32)
    for row in range(STRENGTH, PARAMETERS):
        mean, precision = prior.mean[row], F32(1.0) / prior.deviation[row]
        for i in range(len(total)):
            z = (particles[row, i] - mean) * precision
            total[i] -= F32(0.5) * z * z
    return total


@kernel
def assimilate(
    particles: Array,
    log_weights: Array,
    rows: Array,
    known: int,
    trust: float,
    prior: Prior,
    max_stages: int,
    sweeps: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, float]:
    """Bring particles that reflect rows[:known] up to all the rows, each raised to the power `trust`.

    Evidence that would leave too few particles goes in by stages, with resampling and moves between.
    Returns the particles, their log weights, and the log Bayes factor of the new rows against no source.
    """
    count = particles.shape[1]
    new = log_likelihood(particles, rows[known:])
    old = np.zeros(count, np.float32)
    absorbed = log_factor = 0.0
    for stage in range(max_stages):
        step = 1.0 - absorbed
        floor = (0.25 if known else 0.4) * count
        while True:
            trial = _blend(log_weights, new, trust * step)
            weights, effective = normalise(trial)
            if effective >= floor or stage == max_stages - 1 or step < 1e-4:
                break
            step *= 0.7
        log_factor += _log_sum(trial) - _log_sum(log_weights)
        absorbed += step
        finished = absorbed > 1.0 - 1e-9
        if finished and stage == 0 and effective >= 0.55 * count:
            return particles, trial, log_factor
        chosen = systematic_resample(weights, count, rng.random())
        particles = take(particles, chosen)
        log_weights = np.zeros(count, np.float32)
        new = _pick(new, chosen)
        old = _pick(old, chosen) if stage else log_likelihood(particles, rows[:known])
        for _ in range(sweeps):
            _move(particles, old, new, rows, known, trust, absorbed, prior, rng)
        if finished:
            break
    return particles, log_weights, log_factor


@kernel
def _blend(base: Array, extra: Array, share: float) -> Array:
    blended = np.empty_like(base)
    for i in range(len(base)):
        blended[i] = base[i] + F32(share) * extra[i]
    return blended


@kernel
def _pick(values: Array, chosen: Array) -> Array:
    return take(values.reshape(1, -1), chosen)[0]


@kernel
def _log_sum(log_weights: Array) -> float:
    weights, _ = normalise(log_weights)
    best = 0
    for i in range(len(weights)):
        if weights[i] > weights[best]:
            best = i
    return log_weights[best] - math.log(weights[best])


@kernel
def _move(
    particles: Array,
    old: Array,
    new: Array,
    rows: Array,
    known: int,
    trust: float,
    absorbed: float,
    prior: Prior,
    rng: np.random.Generator,
) -> None:
    """One Metropolis sweep. Differential evolution follows the cloud's shape; the other steps
    do not shrink with the cloud, so one that has collapsed on the wrong place can still leave it."""
    count = particles.shape[1]
    proposal = np.empty_like(particles)
    latest = rows[len(rows) - 1]
    upwind_x, upwind_y = latest[ev.PATH + ev.LEG_DX], latest[ev.PATH + ev.LEG_DY]
    for i in range(count):
        a, b = int(rng.random() * count), int(rng.random() * count)
        style, size = rng.random(), rng.random()
        scale = 0.15 + 0.6 * size if style < 0.75 else 0.0
        for row in range(PARAMETERS):
            proposal[row, i] = particles[row, i] + scale * (particles[row, a] - particles[row, b])
        if style >= 0.75:
            along = rng.standard_normal() * (0.4 + 6.0 * size**3)
            across = rng.standard_normal() * (0.15 + 0.15 * abs(along))
            proposal[X, i] += along * upwind_x - across * upwind_y
            proposal[Y, i] += along * upwind_y + across * upwind_x
        row = STRENGTH + int(rng.random() * (PARAMETERS - STRENGTH))
        proposal[row, i] += 0.25 * min(prior.deviation[row], 1.0) * rng.standard_normal()
        if not fence.contains(prior.polygon, proposal[X, i], proposal[Y, i]):
            for row in range(PARAMETERS):
                proposal[row, i] = particles[row, i]
    proposed_old, proposed_new = (
        log_likelihood(proposal, rows[:known]),
        log_likelihood(proposal, rows[known:]),
    )
    before, after = _log_prior(particles, prior), _log_prior(proposal, prior)
    for i in range(count):
        gain = proposed_old[i] - old[i] + absorbed * (proposed_new[i] - new[i])
        if trust * gain + after[i] - before[i] > -rng.standard_exponential():
            old[i], new[i] = proposed_old[i], proposed_new[i]
            for row in range(PARAMETERS):
                particles[row, i] = proposal[row, i]
