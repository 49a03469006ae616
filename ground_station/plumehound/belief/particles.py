"""What every particle belief needs: weights, resampling and a summary."""

from dataclasses import dataclass

import numpy as np

from houndcore import fence
from plumehound.kernels import F32, Array, fast_exp, kernel, subkernel


@dataclass(frozen=True, slots=True)
class Cloud:
    """A belief as weighted points, for drawing. The weights sum to 1."""

    x_m: Array
    y_m: Array
    weights: Array


@kernel
def scatter(polygon: Array, count: int, offset_x: float, offset_y: float) -> Array:
    """`count` points (xs, ys) spread evenly over a polygon: Roberts's R2 sequence from offsets in [0, 1)."""
    left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
    for i in range(len(polygon)):
        left, right = min(left, polygon[i, 0]), max(right, polygon[i, 0])
        bottom, top = min(bottom, polygon[i, 1]), max(top, polygon[i, 1])
    width, height = right - left, top - bottom
    points = np.empty((2, count), np.float32)
    placed = 0
    while placed < count:
        offset_x, offset_y = (offset_x + 0.7548776662466927) % 1.0, (offset_y + 0.5698402909980532) % 1.0
        points[0, placed], points[1, placed] = left + width * offset_x, bottom + height * offset_y
        placed += fence.contains(polygon, float(points[0, placed]), float(points[1, placed]))
    return points


@kernel
def normalise(log_weights: Array) -> tuple[Array, float]:
    """Weights that sum to 1, and the effective number of particles."""
    peak = _largest(log_weights)
    weights = np.empty(len(log_weights), np.float32)
    total = squares = F32(0.0)
    for i in range(len(weights)):
        weights[i] = fast_exp(max(F32(log_weights[i] - peak), F32(-30.0)))
        total += weights[i]
        squares += weights[i] * weights[i]
    for i in range(len(weights)):
        weights[i] /= total
    return weights, total * total / squares


@subkernel
def _largest(values: Array) -> float:
    """By folding in halves, which vectorises; a running maximum does not."""
    folded, count = values.copy(), len(values)
    while count > 1:
        upper = folded[count - count // 2 : count]
        for i in range(len(upper)):
            folded[i] = max(folded[i], upper[i])
        count -= len(upper)
    return folded[0]


@kernel
def systematic_resample(weights: Array, count: int, offset: float) -> Array:
    """Indices of `count` draws, evenly spaced through the cumulative weight from `offset` in [0, 1)."""
    # Each particle marks the first draw that can be its own. A search would mispredict every other branch.
    chosen = np.zeros(count + 1, np.int64)
    cumulative = weights[0]
    for source in range(1, len(weights)):
        chosen[min(max(int(cumulative * count - offset + 1.0), 0), count)] = source
        cumulative += weights[source]
    latest = 0
    for i in range(count):
        chosen[i] = latest = max(latest, chosen[i])
    return chosen[:count]


@kernel
def take(particles: Array, chosen: Array) -> Array:
    picked = np.empty((len(particles), len(chosen)), np.float32)
    for row in range(len(particles)):
        for i in range(len(chosen)):
            picked[row, i] = particles[row, chosen[i]]
    return picked


@kernel
def summarise(xs: Array, ys: Array, weights: Array) -> tuple[float, float, float]:
    """The weighted mean, and the radius about it that holds 95% of the weight."""
    x = y = total = F32(0.0)
    for i in range(len(xs)):
        x += weights[i] * xs[i]
        y += weights[i] * ys[i]
        total += weights[i]
    x, y = x / total, y / total
    distance2 = np.empty(len(xs), np.float32)
    variance = F32(0.0)
    for i in range(len(xs)):
        distance2[i] = (xs[i] - x) * (xs[i] - x) + (ys[i] - y) * (ys[i] - y)
        variance += weights[i] * distance2[i]
    # Bisection vectorises and a sort does not. Markov's inequality bounds the radius.
    low, high = F32(0.0), np.sqrt(F32(20.0) * variance / total)
    for _ in range(12):
        middle = F32(0.5) * (low + high)
        inside = F32(0.0)
        for i in range(len(xs)):
            inside += weights[i] * F32(distance2[i] <= middle * middle)
        if inside >= F32(0.95) * total:
            high = middle
        else:
            low = middle
    return float(x), float(y), float(high)
