"""The belief of `auto` once gas has been met: a particle filter over the source and its plume's shape."""

import numpy as np

from plumehound.belief import evidence as ev
from plumehound.belief import likelihood as lk
from plumehound.belief import sampler
from plumehound.belief.particles import Cloud, normalise, summarise
from plumehound.kernels import Array

PARTICLES = 512
P=dict(trust=.55,sweeps=2)


class TracedBelief:
    """Positions inside are relative to the tracer's origin; `summary` and `cloud` are in the site's frame."""

    def __init__(self, tracer: ev.Tracer, polygon: Array, count: int, rng: np.random.Generator) -> None:
        self._tracer = tracer
        self._polygon = polygon - tracer.origin
        self._count = count
        self._rng = rng
        self.trust = P['trust']
        self.rows = np.zeros((0, ev.ROW_SIZE), np.float32)

    def fit(self, rows: Array) -> None:
        """Start again from the prior. The rows must hold a whiff."""
        self.rows = rows
        self._set_prior()
        self.particles = sampler.draw(self._prior, self._count, self._tracer.half_size, self._rng)
        self._log_weights = np.zeros(self._count, np.float32)
        self.log_odds = 0.0
        self._assimilate(0, 24, 2)

    def add(self, rows: Array, keep: int) -> None:
        """Take in new rows, forgetting all but the last `keep` old ones."""
        known = min(len(self.rows), keep)
        self.rows = np.concatenate([self.rows[len(self.rows) - known :], rows])
        if rows[:, ev.IS_WHIFF].any():
            self._set_prior()
        before = self.log_odds
        self._assimilate(known, 4, P['sweeps'])
        # Against a yardstick that expects each whiff somewhere within a few octaves.
        whiffs = rows[rows[:, ev.IS_WHIFF] > 0]
        against = lk.WILD + 2 * lk.FALSE_WHIFFS * np.exp(2 * np.minimum(whiffs[:, ev.LOG_THRESHOLD] - whiffs[:, ev.LOG_VALUE], 0))
        yardstick = self.trust * float(whiffs[:, ev.WEIGHT] @ np.log1p(0.05 / against))
        self.surprise = max(yardstick - (self.log_odds - before), 0.0)

    def cloud(self) -> Cloud:
        x_m, y_m = self.particles[:2] + self._tracer.origin[:, None]
        return Cloud(x_m, y_m, self.weights)

    def _set_prior(self) -> None:
        whiffs = self.rows[self.rows[:, ev.IS_WHIFF] > 0]
        self._prior = sampler.make_prior(self._polygon, float(whiffs[:, ev.LOG_VALUE].max()))

    def _assimilate(self, known: int, max_stages: int, sweeps: int) -> None:
        self.particles, self._log_weights, log_factor = sampler.assimilate(
            self.particles,
            self._log_weights,
            self.rows,
            known,
            self.trust,
            self._prior,
            max_stages,
            sweeps,
            self._rng,
        )
        self.log_odds += log_factor
        self.weights, _ = normalise(self._log_weights)
        x, y, radius = summarise(self.particles[lk.X], self.particles[lk.Y], self.weights)
        self.summary = x + float(self._tracer.origin[0]), y + float(self._tracer.origin[1]), radius
