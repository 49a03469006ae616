"""Whether one fitted cloud is really several that lie too close to be told apart.

Their sum is longer one way, stretches as they drift apart, leans to one side, or has a narrow core in a
wide skirt. A score test asks whether the residuals of the round cloud hold those shapes.
"""

import numpy as np
from scipy.signal import lfilter

from plumehound.kernels import Array
from plumehound.mapping.clouds import Cloud, Fit
from plumehound.mapping.history import STEP_S, TIME, X, Y

_SIGNIFICANT = 45.0  # chi-squared with 9 degrees of freedom exceeds this once in a million
_LEAST_SHARE = 0.015  # of the gas; slow sensors alone bend a round cloud by half of this
_REACH = 3.5  # deviations


def is_blend(cloud: Cloud, fit: Fit, samples: Array, lags_s: Array) -> bool:
    samples = np.nan_to_num(samples)
    times_s = samples[..., TIME]
    offsets = samples[..., X : Y + 1] - cloud.centre(times_s[..., None])
    variance = np.vectorize(cloud.deviation_m)(times_s) ** 2
    x, y = np.moveaxis(offsets, -1, 0) / np.sqrt(variance)
    square = x * x + y * y
    near = (square < _REACH**2) & (fit.weights > 0)
    if near.sum() < 60:
        return False
    t = (times_s - times_s[near].mean()) / (times_s[near].std() + STEP_S)
    round_shapes = [np.ones_like(x), x, y, square, t * x, t * y, t * (square - 2)]
    long_shapes = [x * x - y * y, x * y]
    other_shapes = [t * long_shapes[0], t * long_shapes[1], x**3, x * x * y, x * y * y, y**3, square**2]
    shapes = np.array(round_shapes + long_shapes + other_shapes) * (np.exp(-square / 2) / variance)
    shapes *= fit.weights > 0
    for robot, pace in enumerate(STEP_S / (STEP_S + lags_s.mean(axis=1))):
        shapes[..., robot] = lfilter([pace], [1, pace - 1], shapes[..., robot])
    # Nor may a sensor's gain, background or misjudged lag pass for a shape.
    change = np.diff(fit.gas, axis=0, prepend=fit.gas[:1])
    faults = [fit.gas, np.ones_like(x), np.maximum(change, 0), np.minimum(change, 0)]
    sensors = [fault * own for fault in faults for own in np.eye(len(lags_s))]
    columns = (np.concatenate([sensors, shapes])[:, near] * fit.weights[near]).T
    residuals = (fit.residuals * fit.weights)[near]
    plain, shaped = (_left(columns[:, :end], residuals) for end in (len(sensors) + len(round_shapes), None))
    scatter = max(shaped / (len(residuals) - columns.shape[1]), 0.0)
    gas = ((fit.gas * fit.weights)[near] ** 2).sum()
    return plain - shaped > max(_SIGNIFICANT * scatter, _LEAST_SHARE**2 * gas)


def _left(columns: Array, values: Array) -> float:
    """The sum of squares that least squares leaves."""
    return float(((values - columns @ np.linalg.lstsq(columns, values)[0]) ** 2).sum())
