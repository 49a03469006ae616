"""A tempered particle sampler for any likelihood over a position in a box and Gaussian other parameters."""

from collections.abc import Callable

import numpy as np

from plumehound.belief.particles import normalise, systematic_resample
from plumehound.estimators.result import Box
from plumehound.kernels import Array

_MAX_STAGES = 40


class Sampler:
    """`particles` has a row for x, one for y, and one for each (mean, deviation) of `prior`."""

    def __init__(self, box: Box, prior: Array, count: int, rng: np.random.Generator) -> None:
        self._low, self._high = np.reshape(box, (2, 2, 1))
        self._mean, self._deviation = prior.T[:, :, None]
        self._rng = rng
        self._step = 0.4
        places = rng.uniform(self._low, self._high, (2, count))
        others = rng.normal(self._mean, self._deviation, (len(prior), count))
        self.particles = np.vstack([places, others]).astype(np.float32)

    def anneal(self, log_likelihood: Callable[[Array], Array], sweeps: int) -> None:
        """Go from the prior to the posterior, in stages that each keep half the particles effective."""
        scores, power = log_likelihood(self.particles), 0.0
        for stage in range(_MAX_STAGES):
            step = 1.0 - power
            weights, effective = normalise(step * scores)
            while effective < 0.5 * len(scores) and stage < _MAX_STAGES - 1:
                step *= 0.8
                weights, effective = normalise(step * scores)
            power += step
            chosen = systematic_resample(weights, len(scores), self._rng.random())
            self.particles, scores = self.particles.take(chosen, axis=1), scores[chosen]
            finished = power > 1.0 - 1e-9
            for _ in range(3 * sweeps if finished else sweeps):
                self._move(log_likelihood, scores, power)
            if finished:
                return

    def _move(self, log_likelihood: Callable[[Array], Array], scores: Array, power: float) -> None:
        """One Metropolis sweep by differential evolution, which follows the cloud's own shape."""
        rng, particles, count = self._rng, self.particles, len(scores)
        first, second = rng.integers(count, size=(2, count))
        steps = self._step * rng.lognormal(0, 0.6, count) * (particles[:, first] - particles[:, second])
        proposal = np.ascontiguousarray(particles + steps, np.float32)
        inside = ((proposal[:2] >= self._low) & (proposal[:2] <= self._high)).all(axis=0)
        proposed = log_likelihood(proposal)
        gain = power * (proposed - scores) + self._log_prior(proposal) - self._log_prior(particles)
        accepted = inside & (gain > -rng.standard_exponential(count))
        particles[:, accepted], scores[accepted] = proposal[:, accepted], proposed[accepted]
        self._step *= float(np.exp(accepted.mean() - 0.27))

    def _log_prior(self, particles: Array) -> Array:
        return -0.5 * np.square((particles[2:] - self._mean) / self._deviation).sum(axis=0)
