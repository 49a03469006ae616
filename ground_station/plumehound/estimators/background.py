"""Each sensor's drifting background, and the noise that remains once it is taken away."""

import numpy as np

from plumehound.kernels import Array
from plumehound.readings import Readings

LEAST_READINGS = 10  # fewer say nothing of a sensor's own background
_WINDOW_S = 1800.0
_CLEAN_SHARE = 0.15
_DYNAMIC_RANGE = 2e3
_FLOOR_DEVIATIONS = 8  # drift between the envelope's knots is several times the noise


def excess_over_background(readings: Readings) -> tuple[Array, float]:
    """The concentration above background, a slow sensor's lag undone; and the least that means anything."""
    values, time_s = readings.concentration, readings.time_s
    series = [own for own in readings.by_sensor() if len(own) >= LEAST_READINGS]
    background = np.full(len(values), np.quantile(values, _CLEAN_SHARE))
    if series:
        envelopes = [_lower_envelope(time_s[own], values[own]) for own in series]
        lows = np.array([envelope.min() for envelope in envelopes])
        # A sensor that sits in the plume has an envelope too high. The quieter half show what drift is.
        drift = np.quantile([np.ptp(envelope) for envelope in envelopes], 0.4)
        for own, envelope, low in zip(series, envelopes, lows, strict=True):
            background[own] = np.minimum(envelope, low + 2 * drift)
    excess = values - background
    noises = [np.median(np.abs(excess[own])) for own in series] or [np.quantile(np.abs(excess), 0.3)]
    steps = np.diff(np.unique(values))
    floor = max(
        _FLOOR_DEVIATIONS * float(np.quantile(noises, 0.3)),
        float(steps.min()) if len(steps) else 1.0,
        float(np.quantile(excess, 0.995)) / _DYNAMIC_RANGE,
    )
    for own in series:
        kept = retention(excess[own], 3 * floor, 1, 8)
        if kept and 0.5 < kept < 0.85:  # a steady plume falls more slowly still
            excess[own[1:]] = (excess[own[1:]] - kept * excess[own[:-1]]) / (1 - kept)
    return excess, floor


def retention(excess: Array, least: float, steps: int, least_falls: int) -> float | None:
    """The share of a reading that is still there in the next when the gas has gone: the sensor's lag.

    Gas comes and goes at once, so the steepest falls from above `least` are the sensor's own.
    """
    high = excess[:-steps] > least
    if high.sum() < least_falls:
        return None
    return max(float(np.quantile(excess[steps:][high] / excess[:-steps][high], 0.1)), 0.0) ** (1 / steps)


def _lower_envelope(time_s: Array, values: Array) -> Array:
    reach_s = max(_WINDOW_S / 2, LEAST_READINGS * float(np.median(np.diff(time_s))))
    knots = np.unique(time_s[np.unique((time_s - time_s[0]) // (reach_s / 2), return_index=True)[1]])
    starts, ends = np.searchsorted(time_s, knots - reach_s), np.searchsorted(time_s, knots + reach_s)
    lows = [np.sort(values[a:b])[int(_CLEAN_SHARE * (b - a))] for a, b in zip(starts, ends, strict=True)]
    return np.interp(time_s, knots, lows)
