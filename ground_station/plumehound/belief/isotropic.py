"""The papers' belief: a particle filter over the source of an isotropic plume, seen through hits."""

import math

import numpy as np

from houndcore import fence, plume
from plumehound.belief import timeline as tl
from plumehound.belief.particles import Cloud, normalise, scatter, summarise, systematic_resample, take
from plumehound.belief.timeline import Timeline, Update
from plumehound.kernels import F32, Array, fast_exp, fast_log, inline, kernel
from plumehound.mission import Mission
from plumehound.mission.schema import Plume

PARTICLES = 2500
X, Y, LOG_RATE = range(3)
_UNKNOWN_RATE = (0.3, 30.0)
_RESAMPLE_BELOW = 0.2
# The paper leaves the move after resampling open. Hits say little of range, so the jitter is longer along
# the wind, with a heavy tail: an even half metre lets the cloud close on a wrong place in one search in ten.
_JITTER_ALONG_M, _JITTER_ACROSS_M, _LEAP_M, _LEAP_EVERY = 1.5, 0.7, 9.0, 10

# log(exp(x) K0(x)) + log(x) / 2 as a polynomial in log(x) / _REACH; it is constant beyond the range.
_REACH = 5.0
_NODES = np.cos(np.linspace(0, np.pi, 80))
_BESSEL = tuple(
    np.polyfit(
        _NODES, [math.log(plume.scaled_bessel_k0(math.exp(u))) + u / 2 for u in _REACH * _NODES], 9
    ).astype(np.float32)
)


# V / 2D east and north, 1 / length, the log of the capture factor, and the least squared distance.
# A plain tuple, which numba takes in far faster than a named one.
Model = tuple[float, float, float, float, float]


@inline
def log_hit_rate(east: float, north: float, log_rate: float, model: Model) -> tuple[float, float]:
    """`houndcore.plume.hit_rate` in a form that vectorises, and the log of distance / length."""
    drift_east, drift_north, inverse_length, log_capture, nearest2 = model
    scaled = np.sqrt(max(east * east + north * north, F32(nearest2))) * F32(inverse_length)
    log_scaled = fast_log(scaled)
    u = min(max(log_scaled * F32(1.0 / _REACH), F32(-1.0)), F32(1.0))
    c, u2 = _BESSEL, u * u
    odd = (((c[0] * u2 + c[2]) * u2 + c[4]) * u2 + c[6]) * u2 + c[8]
    even = (((c[1] * u2 + c[3]) * u2 + c[5]) * u2 + c[7]) * u2 + c[9]
    drift = east * F32(drift_east) + north * F32(drift_north) + F32(log_capture)
    return log_rate + drift - scaled + odd * u + even - F32(0.5) * log_scaled, log_scaled


@inline
def hit_chance(mean: float) -> float:
    """1 - exp(-mean), accurate for small means too."""
    return (
        mean * (F32(1.0) - F32(0.5) * mean)
        if mean < F32(0.01)
        else F32(1.0) - fast_exp(-min(mean, F32(20.0)))
    )


class IsotropicBelief:
    """The paper's filter, which tells only hit from no hit. Particles are relative to `origin`."""

    def __init__(self, mission: Mission, timeline: Timeline, rng: np.random.Generator) -> None:
        self._plume = mission.plume or Plume()
        self._timeline = timeline
        self._rng = rng
        count = mission.particles or PARTICLES
        polygon = np.array(mission.area.polygon_m)
        self.origin = polygon.mean(axis=0)
        self._polygon = polygon - self.origin
        self._log_rates = np.log((self._plume.rate,) * 2 if self._plume.rate else _UNKNOWN_RATE)
        rates = rng.uniform(self._log_rates[0], self._log_rates[1], count)
        self.particles = np.vstack(
            [scatter(self._polygon, count, rng.random(), rng.random()), rates], dtype=F32
        )
        self._log_weights = np.zeros(count, np.float32)
        self.weights, _ = normalise(self._log_weights)
        self.model = self._model(0.0, 0.0)

    def absorb(self, update: Update) -> None:
        self.weights, effective = weigh(
            self.particles, self._log_weights, self._looks(update), self.model, False
        )
        if effective < _RESAMPLE_BELOW * len(self.weights):
            self._resample()
            kicks = self._rng.standard_normal(self.particles.shape, np.float32)
            _jitter(self.particles, kicks, self.downwind(), self._polygon, self._log_rates)

    def summary(self) -> tuple[float, float, float]:
        x, y, radius = summarise(self.particles[X], self.particles[Y], self.weights)
        return x + float(self.origin[0]), y + float(self.origin[1]), radius

    def mass_within(self, radius_m: float, x_m: float, y_m: float) -> float:
        east, north = (
            self.particles[X] - F32(x_m - self.origin[0]),
            self.particles[Y] - F32(y_m - self.origin[1]),
        )
        return float(self.weights @ (east * east + north * north <= radius_m**2))

    def cloud(self) -> Cloud:
        x_m, y_m = self.particles[:2] + self.origin[:, None]
        return Cloud(x_m, y_m, self.weights)

    def downwind(self) -> tuple[float, float]:
        angle = math.atan2(self.model[1], self.model[0])
        return math.cos(angle), math.sin(angle)

    def _looks(self, update: Update) -> Array:
        line = self._timeline
        self.model = self._model(*line.wind(30))
        return _looks(update.readings, update.samples, line.slots, line.robots, self.origin, self.model)

    def _model(self, east_mps: float, north_mps: float) -> Model:
        diffusivity, size_m = self._plume.diffusivity_m2ps, self._plume.sensor_size_m
        length = plume.correlation_length_m(
            diffusivity, self._plume.lifetime_s, math.hypot(east_mps, north_mps)
        )
        log_capture = math.log(plume.capture_factor(length, size_m))
        return (
            east_mps / (2 * diffusivity),
            north_mps / (2 * diffusivity),
            1 / length,
            log_capture,
            size_m**2 / 4,
        )

    def _resample(self) -> Array:
        chosen = systematic_resample(self.weights, len(self.weights), self._rng.random())
        self.particles = take(self.particles, chosen)
        self._log_weights = np.zeros_like(self._log_weights)
        self.weights, _ = normalise(self._log_weights)
        return chosen


@kernel
def _looks(
    readings: Array, samples: Array, slots: Array, robots: Array, origin: Array, model: Model
) -> Array:
    """Rows of (x, y, hits, log seconds, drift east, drift north): counters' readings, others' whiffs."""
    looks = np.zeros((len(readings) + len(samples), 6))
    count = 0
    for reading in readings:
        robot = robots[int(reading[tl.IN_ROBOT])]
        if robot[tl.COUNTS_HITS]:
            looks[count, 0], looks[count, 1] = reading[tl.IN_X] - origin[0], reading[tl.IN_Y] - origin[1]
            looks[count, 2], looks[count, 3] = max(reading[tl.IN_VALUE], 0.0), math.log(robot[tl.PERIOD])
            count += 1
    for sample in samples:
        if not robots[sample[0], tl.COUNTS_HITS]:
            slot = slots[sample[0], sample[1] % tl.SPAN_S]
            looks[count, 0], looks[count, 1] = slot[tl.SAMPLE_X] - origin[0], slot[tl.SAMPLE_Y] - origin[1]
            looks[count, 2] = slot[tl.IS_WHIFF]
            count += 1
    looks[:, 4], looks[:, 5] = model[0], model[1]
    return looks[:count]


@kernel
def weigh(
    particles: Array, log_weights: Array, looks: Array, model: Model, counts: bool
) -> tuple[Array, float]:
    xs, ys, log_rates = particles[X], particles[Y], particles[LOG_RATE]
    for look in looks:
        x, y, hits, log_seconds = F32(look[0]), F32(look[1]), F32(look[2]), F32(look[3])
        # The wind is the one of that moment. Its speed only scales, so that drift never outruns decay.
        scale = math.hypot(model[0], model[1]) / (math.hypot(look[4], look[5]) + 1e-12)
        then = look[4] * scale, look[5] * scale, model[2], model[3], model[4]
        if hits > 0 and not counts:
            for i in range(len(xs)):
                log_mean, _ = log_hit_rate(x - xs[i], y - ys[i], log_rates[i] + log_seconds, then)
                log_weights[i] += fast_log(hit_chance(fast_exp(max(log_mean, F32(-30.0)))))
        else:
            for i in range(len(xs)):
                log_mean, _ = log_hit_rate(x - xs[i], y - ys[i], log_rates[i] + log_seconds, then)
                log_mean = max(log_mean, F32(-30.0))
                log_weights[i] += hits * log_mean - fast_exp(log_mean)
    return normalise(log_weights)


@kernel
def _jitter(
    particles: Array, kicks: Array, downwind: tuple[float, float], polygon: Array, log_rates: Array
) -> None:
    for i in range(particles.shape[1]):
        along = kicks[X, i] * (_JITTER_ALONG_M if i % _LEAP_EVERY else _LEAP_M)
        across = kicks[Y, i] * _JITTER_ACROSS_M
        x = particles[X, i] + along * downwind[0] - across * downwind[1]
        y = particles[Y, i] + along * downwind[1] + across * downwind[0]
        if fence.contains(polygon, x, y):
            particles[X, i], particles[Y, i] = x, y
        log_rate = particles[LOG_RATE, i] + 0.1 * kicks[LOG_RATE, i]
        particles[LOG_RATE, i] = min(max(log_rate, log_rates[0]), log_rates[1])
