"""The belief of `auto` once gas has been met: a particle filter over the source and its plume's shape."""

import math

import numpy as np

from houndcore import fence
from plumehound.belief import evidence as ev
from plumehound.belief import likelihood as lk
from plumehound.belief import sampler
from plumehound.belief.particles import Cloud, normalise, summarise
from plumehound.kernels import Array, kernel

PARTICLES = 448
# Each row already carries a weight for how much it repeats the one before. This is on top, for what
# the robots' errors share; samples close to the estimate lean least on the model and get some of it back.
_TRUST = 0.72
_NEAR_M, _NEAR_WHIFF, _NEAR_BLANK = 3.9, 0.6, 1.4
_MOST_NEW_ROWS = 1000
_EDGE_M = 2.5
_LEAST_RADIUS_M = 0.7  # what the position fix and the smear of a second's drive leave, whatever the data


class TracedBelief:
    """Particles are relative to `origin`; `summary`, `region` and `cloud` are in the site's frame."""

    def __init__(self, tracer: ev.Tracer, polygon: Array, count: int, rng: np.random.Generator) -> None:
        self.origin = tracer.origin
        self._polygon = polygon - tracer.origin
        self._looks_beyond = False
        self._count = count
        self._rng = rng

    def fit(self, rows: Array) -> None:
        """Start again from the prior. The rows must hold a whiff."""
        self.rows = rows
        self._prior = sampler.make_prior(self._polygon, _strongest(rows))
        self.particles = sampler.draw(self._prior, self._count, self._rng)
        self._log_weights = np.zeros(self._count, np.float32)
        self.log_odds = 0.0  # of a source against none
        self.misfit = 0.0  # how much worse than a blind guess the recent samples were predicted, in nats
        self._assimilate(0, max_stages=24)

    def add(self, rows: Array, keep: int) -> None:
        """Take in new rows, forgetting all but the last `keep` old ones."""
        known = min(len(self.rows), keep)
        rows = self._weighted(rows[-_MOST_NEW_ROWS:])
        self.rows = np.concatenate([self.rows[len(self.rows) - known :], rows])
        if _strongest(rows) > -np.inf:
            self._prior.mean[lk.STRENGTH] = _strongest(self.rows) + sampler.STRENGTH_OVER_PEAK
        log_factor = self._assimilate(known, max_stages=4)
        self.misfit = 0.63 * self.misfit + max(_TRUST * lk.blind_guess(rows) - log_factor, 0.0)

    def widen(self) -> None:
        """The gas is not where it was predicted, so trust what led there about half as much."""
        if _strongest(self.rows) > -np.inf:
            self.rows[:, ev.WEIGHT] *= 0.44
            self.fit(self.rows)

    def is_at_the_edge(self) -> bool:
        x, y = self.summary[0] - self.origin[0], self.summary[1] - self.origin[1]
        return not self._looks_beyond and fence.edge_distance(self._polygon.tolist(), x, y) < _EDGE_M

    def look_beyond(self) -> None:
        """Allow for a source outside the area, whose gas would otherwise seem to start at the fence."""
        self._looks_beyond = True
        low, high = self._polygon.min(axis=0) - ev.BEYOND_M, self._polygon.max(axis=0) + ev.BEYOND_M
        self._polygon = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
        if _strongest(self.rows) > -np.inf:
            self.fit(self.rows)

    def revise(self, rows: Array) -> None:
        """Replace the remembered rows after late readings changed them; the next moves follow."""
        self.rows = self._weighted(rows)

    @property
    def region(self) -> tuple[float, float, float]:
        """Position and honest 95% radius. Resampling leaves a cloud a little too tight."""
        x_m, y_m, radius_m = self.summary
        return x_m, y_m, math.hypot(1.1 * radius_m, _LEAST_RADIUS_M)

    def log_gain(self) -> float:
        return float(self.weights @ self.particles[lk.GAIN])

    def cloud(self) -> Cloud:
        x_m, y_m = self.particles[:2] + self.origin[:, None]
        return Cloud(x_m, y_m, self.weights)

    def _weighted(self, rows: Array) -> Array:
        _favour_near(rows, self.summary[0] - self.origin[0], self.summary[1] - self.origin[1])
        return rows

    def _assimilate(self, known: int, max_stages: int) -> float:
        self.particles, self._log_weights, log_factor = sampler.assimilate(
            self.particles, self._log_weights, self.rows, known, _TRUST, self._prior, max_stages, self._rng
        )
        self.log_odds += log_factor
        self.weights, _ = normalise(self._log_weights)
        x, y, radius = summarise(self.particles[lk.X], self.particles[lk.Y], self.weights)
        self.summary = x + float(self.origin[0]), y + float(self.origin[1]), radius
        return log_factor


@kernel
def _strongest(rows: Array) -> float:
    strongest = -np.inf
    for i in range(len(rows)):
        if rows[i, ev.IS_WHIFF]:
            strongest = max(strongest, rows[i, ev.LOG_VALUE])
    return strongest


@kernel
def _favour_near(rows: Array, x: float, y: float) -> None:
    for i in range(len(rows)):
        distance = math.hypot(rows[i, ev.PATH + ev.LEG_X] - x, rows[i, ev.PATH + ev.LEG_Y] - y)
        bonus = _NEAR_WHIFF if rows[i, ev.IS_WHIFF] else _NEAR_BLANK
        rows[i, ev.WEIGHT] *= 1.0 + bonus / (1.0 + (distance / _NEAR_M) ** 4)
