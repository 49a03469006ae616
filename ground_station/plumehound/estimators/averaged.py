"""`auto` for readings that each average over many gusts: a fit of the mean plume.

A first fit shows how far the residuals repeat each other. That sets the trust for the second.
"""

import math

import numpy as np

from plumehound.belief.particles import Cloud, summarise
from plumehound.estimators import mean_plume as mp
from plumehound.estimators.background import LEAST_READINGS, excess_over_background
from plumehound.estimators.result import Box, Fit, Settings, diagonal, padded
from plumehound.estimators.tempering import Sampler
from plumehound.kernels import Array
from plumehound.readings import Readings

_MAX_ROWS = 12_000
_SENSOR_HEIGHT_M = 1.5
_CALM_MPS = 0.3
# Buildings bend the wind and a sensor's gain is off, the same way all day: a sensor can only say so much.
_MOST_PER_SENSOR = 30
_SWEEPS = 20
_TRUST = 0.6
_LEAST_SPATIAL_TRUST = 0.12  # however smooth the residuals, a plume is only so many samplers wide
_SUGGESTIVE, _DECISIVE = 2.0, 8.0  # log likelihood ratios
_UNMISTAKABLE = 10.0  # noise floors
_IN_GAS = 2.0  # as a VALUE
_LEAST_CORRELATION = 0.35  # real releases give over 0.6, and readings shuffled in time under 0.25
_CLEAN_CORRELATION = 0.42  # real clean air reaches 0.38, since drift and wind both follow the weather
_MODEL_ERROR = 0.3  # of the log rate, beyond what the model's own coefficients span


def fit_averaged(readings: Readings, area_m: Box, settings: Settings) -> Fit:
    problem = _Problem(readings, area_m, settings)
    particles = problem.solve(area_m)
    evidence = problem.evidence(particles)
    if evidence < _DECISIVE:
        if np.count_nonzero(mp.expand(problem.rows[:, mp.VALUE]) > _UNMISTAKABLE) >= 2:
            return Fit.anywhere("unexplained", area_m)
        by_chance = _CLEAN_CORRELATION + 2 / math.sqrt(len(problem.rows))
        is_faint = evidence > _SUGGESTIVE or problem.correlation(particles) > by_chance
        return Fit.anywhere("faint" if is_faint else "none", area_m)
    if problem.misses_the_gas(particles):
        return Fit.anywhere("unexplained", area_m)
    x_m, y_m = np.median(particles[:2], axis=1) + problem.origin
    margin_m = min(x_m - area_m[0], y_m - area_m[1], area_m[2] - x_m, area_m[3] - y_m)
    if margin_m < 0.1 * diagonal(area_m):
        wider = padded(area_m, diagonal(area_m))
        beyond = problem.sample(wider, 256)
        low, high = (np.reshape(area_m, (2, 2)) - problem.origin)[:, :, None]
        inside = ((beyond[:2] >= low) & (beyond[:2] <= high)).all(axis=0).mean()
        if inside < 0.1 and problem.score(beyond) > problem.score(particles) - _DECISIVE:
            if settings.area_m:
                return Fit.anywhere("outside", area_m)
            area_m, particles = wider, beyond
    weights = np.full(particles.shape[1], 1 / particles.shape[1], np.float32)
    x_m, y_m, radius_m = summarise(particles[mp.X], particles[mp.Y], weights)
    # With few sensors in the plume, the range rests on the model's shape alone, and that may be wrong.
    radius_m = math.hypot(radius_m * (1 + 0.5 / problem.witnesses**2), 1.0)
    cloud = Cloud(particles[mp.X] + problem.origin[0], particles[mp.Y] + problem.origin[1], weights)
    x_m, y_m = (problem.origin + (x_m, y_m)).tolist()
    vane_deg = -np.degrees(particles[mp.VEER], dtype=float)
    vane_error_deg = float(vane_deg.mean()), 2 * float(vane_deg.std())
    return Fit("traced", area_m, x_m, y_m, radius_m, cloud, problem.rates(particles), vane_error_deg)


def release_rates(readings: Readings, around_m: Box, settings: Settings) -> tuple[float, float, float]:
    """The rate of a source that is known to lie in the box."""
    problem = _Problem(readings, around_m, settings)
    return problem.rates(problem.solve(around_m))


class _Problem:
    """Positions inside are relative to `origin`, so that float32 holds map coordinates."""

    def __init__(self, readings: Readings, area_m: Box, settings: Settings) -> None:
        self.origin = np.reshape(area_m, (2, 2)).mean(axis=0)
        self._rng = np.random.default_rng(settings.seed)
        excess, self._floor = excess_over_background(readings)
        rows, sensor = evidence_rows(readings, excess / self._floor, self.origin)
        rows, sensor = rows[rows[:, mp.WEIGHT] > 0], sensor[rows[:, mp.WEIGHT] > 0]
        # Runs of readings are kept together, since the trust comes from how neighbours agree.
        kept = (np.arange(len(rows)) // 20) % math.ceil(len(rows) / _MAX_ROWS) == 0
        self.rows, sensor = rows[kept], sensor[kept]
        in_gas = np.bincount(sensor, self.rows[:, mp.VALUE] > _IN_GAS)
        self.witnesses = max(np.count_nonzero(in_gas > 0.1 * in_gas.max()), 1)
        self._group, self._neighbour = _neighbours(self.rows, sensor)
        flux = np.quantile(mp.expand(self.rows[:, mp.VALUE]) / self.rows[:, mp.SLOWNESS], 0.99)
        vane_known = settings.wind_offset_deg is not None
        self._prior = mp.prior(math.log(50 * max(flux, 1.0)), settings.source_height_m, vane_known)

    def solve(self, area_m: Box) -> Array:
        value, weight = self.rows[:, mp.VALUE], self.rows[:, mp.WEIGHT]
        means = np.bincount(self._group, value) / np.maximum(np.bincount(self._group), 1)
        weight[:] = _TRUST * np.maximum(self._independence(value - means[self._group]), 0.05)
        self._select(value > 0.5, 400)
        mean, deviation = self._expected(self.sample(area_m, 192))
        residual = np.clip((value - mean) / deviation, -2, 2)
        weight[:] = self._independence(residual - np.median(residual))
        in_plume = np.bincount(self._group, weight * (mean > 0.5))[self._group]
        capped = weight * _TRUST / (1 + in_plume / _MOST_PER_SENSOR)
        weight[:] = np.where(self._group > 0, capped, weight.clip(_LEAST_SPATIAL_TRUST))
        self._select(np.maximum(value, 1.5 * (mean - np.quantile(mean, 0.1))) > 0.5, 2400)
        return self.sample(area_m, 448)

    def _select(self, telling: Array, most: int) -> None:
        """Fit at most `most` of the telling rows and a third as many others, weighted to stand for all."""
        parts = []
        for indices, count in ((np.flatnonzero(telling), most), (np.flatnonzero(~telling), most // 3)):
            count = min(count, len(indices))
            parts.append(self.rows[indices[np.linspace(0, len(indices) - 1, count).astype(int)]])
            parts[-1][:, mp.WEIGHT] *= len(indices) / max(count, 1)
        rows = np.concatenate(parts)
        self._fitted = rows[np.lexsort((rows[:, mp.AT_Y], rows[:, mp.AT_X]))]

    def sample(self, area_m: Box, count: int) -> Array:
        left, bottom, right, top = np.subtract(area_m, np.tile(self.origin, 2))
        sampler = Sampler((left, bottom, right, top), self._prior, count, self._rng)
        sampler.anneal(lambda particles: mp.log_likelihood(particles, self._fitted), _SWEEPS)
        return sampler.particles

    def score(self, particles: Array) -> float:
        return float(np.median(mp.log_likelihood(particles, self._fitted)))

    def evidence(self, particles: Array) -> float:
        """How much better the plume explains the readings than noise of any size about any level does."""
        # Any slack in this grid would add up over a long log, and pass for gas.
        offsets, noises = np.meshgrid(
            np.quantile(self.rows[:, mp.VALUE], np.linspace(0.2, 0.8, 24)), np.linspace(-6, 4, 128)
        )
        empty = np.zeros((len(particles), offsets.size), np.float32)
        empty[mp.RATE], empty[mp.OFFSET], empty[mp.QUIET] = -60, offsets.ravel(), noises.ravel()
        return self.score(particles) - float(mp.log_likelihood(empty, self._fitted).max())

    def misses_the_gas(self, particles: Array) -> bool:
        """A plume can beat plain noise by its scatter alone, without saying when or where the gas comes."""
        in_gas = int(np.count_nonzero(self.rows[:, mp.VALUE] > _IN_GAS))
        return in_gas >= 2 and self.correlation(particles) < _LEAST_CORRELATION

    def correlation(self, particles: Array) -> float:
        """Of the fitted plume with the readings."""
        plume, value = (one - one.mean() for one in (self._expected(particles)[0], self.rows[:, mp.VALUE]))
        return float(plume @ value / (np.linalg.norm(plume) * np.linalg.norm(value) + 1e-9))

    def rates(self, particles: Array) -> tuple[float, float, float]:
        """The fit follows typical readings, but bursts carry much of the gas: rescale to the mean flux."""
        mean, deviation = self._expected(particles)
        seen = np.minimum(self.rows[:, mp.VALUE], mean + 2 * deviation)
        offset = particles[mp.OFFSET].mean()
        weight = self.rows[:, mp.WEIGHT] / self.rows[:, mp.SLOWNESS] * (mean - offset > 0.25)
        observed, predicted = (weight @ mp.expand(value - offset) for value in (seen, mean))
        scale = self._floor * np.clip(observed / max(predicted, 1e-9), 0.5, 3)
        logs = particles[mp.RATE] + _MODEL_ERROR * self._rng.standard_normal(particles.shape[1])
        low, middle, high = (scale * np.exp(np.quantile(logs, [0.025, 0.5, 0.975]))).tolist()
        return low, middle, high

    def _expected(self, particles: Array) -> tuple[Array, Array]:
        some = np.ascontiguousarray(particles[:, :: particles.shape[1] // 32])
        mean, variance = mp.expected(some, self.rows).mean(axis=2)
        return mean, np.sqrt(variance)

    def _independence(self, residual: Array) -> Array:
        """How much of an independent reading each row is worth, from its group's autocorrelation."""
        products = np.bincount(self._group, residual * residual[self._neighbour])
        correlation = np.clip(products / (np.bincount(self._group, residual**2) + 1e-9), 0, 0.95)
        return ((1 - correlation) / (1 + correlation))[self._group]


def evidence_rows(readings: Readings, excess: Array, origin: Array) -> tuple[Array, Array]:
    """The evidence, sensor by sensor, and whose each row is."""
    order = np.concatenate(readings.by_sensor())
    east, north, sensor = (
        readings.wind_east_mps[order],
        readings.wind_north_mps[order],
        readings.sensor[order],
    )
    heading = np.arctan2(north, east)
    rows = np.zeros((len(order), mp.PER_SECOND + 1), np.float32)
    rows[:, mp.AT_X], rows[:, mp.AT_Y] = readings.x_m[order] - origin[0], readings.y_m[order] - origin[1]
    rows[:, mp.AT_Z] = np.maximum(np.nan_to_num(readings.z_m[order], nan=_SENSOR_HEIGHT_M), 0)
    rows[:, mp.VALUE] = mp.compress(excess[order])
    rows[:, mp.TOWARD_X], rows[:, mp.TOWARD_Y] = np.cos(heading), np.sin(heading)
    rows[:, mp.SLOWNESS] = 1 / np.sqrt(east**2 + north**2 + _CALM_MPS**2)
    interval_s = np.diff(readings.time_s[order])
    calm = (east == 0) & (north == 0)  # an anemometer at rest gives no direction
    follows = (np.diff(sensor) == 0) & (interval_s > 0) & (interval_s < 600) & ~calm[1:] & ~calm[:-1]
    turn = follows * ((np.pi - np.diff(heading)) % (2 * np.pi) - np.pi)
    rows[1:, mp.TURN] = np.clip(turn, -1.5, 1.5)
    rows[1:, mp.PER_SECOND] = follows / np.maximum(interval_s, 1e-3)
    rows[:, mp.UNSTEADY] = (np.append(0, turn) ** 2 + np.append(turn, 0) ** 2) / 2
    rows[:, mp.WEIGHT] = ~calm
    return rows, sensor


def _neighbours(rows: Array, sensor: Array) -> tuple[Array, Array]:
    """Each row's group and the row most like it: the one before from its sensor, or else the nearest.

    Group 0 holds the sensors with too few readings for a group of their own.
    """
    group = np.where(np.bincount(sensor)[sensor] >= LEAST_READINGS, sensor + 1, 0)
    neighbour = np.arange(len(rows)) + np.where(np.diff(sensor, prepend=-1) == 0, -1, 1)
    lone = np.flatnonzero(group == 0)
    places = rows[lone, mp.AT_X] + 1j * rows[lone, mp.AT_Y]
    for index, place in enumerate(places):
        distances = np.abs(places - place)
        distances[index] = np.inf
        neighbour[lone[index]] = lone[distances.argmin()]
    return group, np.minimum(neighbour, len(rows) - 1)
