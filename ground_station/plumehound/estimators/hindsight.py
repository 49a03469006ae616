"""Whiffs in a finished log. A robot must judge each second as it comes; here the whole trace is known,
so the baseline, the noise and the sensor's lag can be measured first."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plumehound.estimators.background import retention
from plumehound.estimators.result import Settings
from plumehound.kernels import Array
from plumehound.mission.robots import Sensor

_SIGMAS = 4.5
_REACH = 40  # readings; what stays raised for twice this long is drift
_DRIFT_DOUBT = 0.25
_RECOVERY_DOUBT = 0.3
_FASTEST_MOX_S = 3.0


class Whiffs(NamedTuple):
    sensor: Sensor
    excess: Array  # above the baseline, with the lag undone
    threshold: Array  # the least excess that counts
    is_whiff: Array


def find_whiffs(time_s: Array, values: Array, settings: Settings) -> Whiffs:
    """Of one sensor's readings, about a second apart."""
    steps = np.diff(values, prepend=values[0])
    dt_s = np.maximum(np.diff(time_s, prepend=time_s[0] - 1), 0.05)
    noise = _noise(steps)
    sensor = _sensor(values - _opened(values, 6 * _REACH), noise, float(np.median(dt_s)), settings)
    rising, falling = (1 - np.exp(-dt_s / lag_s) for lag_s in sensor.lag_s)
    previous = values - steps
    # Where the reading is heading; in clean air, that is the baseline even during a slow recovery.
    smooth = np.minimum(_running(values, 3, np.median), _running(previous + steps / falling, 6, np.median))
    baseline = np.maximum(_opened(smooth), _opened(values).min())
    baseline = np.minimum(baseline + 2 * noise / np.sqrt(falling), _opened(values) + 2.5 * noise)
    level = previous - baseline
    doubt = _DRIFT_DOUBT * (baseline - baseline.min()) + _RECOVERY_DOUBT * np.maximum(level, 0) * (
        1 - falling
    )
    least_step = _SIGMAS * noise * np.hypot(1, 1 - falling) + (doubt - level) * falling
    excess, threshold = (level + step / np.where(step > 0, rising, falling) for step in (steps, least_step))
    return Whiffs(sensor, excess, np.maximum(threshold, noise), steps > least_step)


def _noise(steps: Array) -> float:
    """From the second differences, of which white noise leaves a quarter under 0.78 deviations."""
    if not steps.any():
        return 1.0
    bends = np.abs(np.diff(steps, prepend=0))
    # Where gas is there most of the time, only the stillest stretches show the noise.
    stillest = np.quantile(_running(bends, 5, np.mean), 0.05)
    noise = max(min(np.quantile(bends, 0.25) / 0.78, 1.3 * stillest), 1e-5 * np.abs(steps).max())
    # A coarse converter holds one value for seconds; how it leaves that value is then its noise.
    still = np.abs(steps[1:]) <= 1e-9 * np.abs(steps).max()
    departures = np.abs(steps[2:])[still[:-1] & ~still[1:]]
    if len(departures) > max(2, 0.01 * len(steps)):
        noise = max(noise, min(np.median(departures), np.median(np.abs(steps[1:])[~still])))
    return float(noise)


def _sensor(raised: Array, noise: float, interval_s: float, settings: Settings) -> Sensor:
    """With the stated lag, else the one that its steepest falls show, else a usual MOX sensor's."""
    recovery_s = settings.recovery_s
    kept = retention(raised, max(30 * noise, 0.05 * raised.max()), 3, 3)
    if recovery_s is None and kept is not None and kept < 0.96:
        recovery_s = -interval_s / math.log(max(kept, 0.2))
    if recovery_s and recovery_s < _FASTEST_MOX_S:
        return Sensor(kind="pid", rise_s=settings.rise_s or min(recovery_s, 1.0), recovery_s=recovery_s)
    return Sensor(kind="mox", rise_s=settings.rise_s, recovery_s=recovery_s)


def _opened(values: Array, reach: int = _REACH) -> Array:
    """Without its peaks: the running maximum of the running minimum, which follows a steady drift exactly."""
    return _running(_running(values, reach, np.min), reach, np.max)


def _running(values: Array, reach: int, reduce: Callable[..., Array]) -> Array:
    return reduce(sliding_window_view(np.pad(values, reach, mode="edge"), 2 * reach + 1), axis=1)
