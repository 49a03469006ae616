"""The posterior over a grid of candidate sources, each with the strength that suits it best."""

from dataclasses import dataclass

import numpy as np

from plumehound.estimators.forward import Forward
from plumehound.kernels import Array

CANDIDATES = 50  # along each side
_CLOSER_LOOK = 20
_PLAUSIBLE = 12.0  # log likelihood below the best


@dataclass(frozen=True)
class Posterior:
    places: Array
    weights: Array
    spacing: float
    evidence: float  # log likelihood of the best source against none
    residual: Array

    @property
    def mode(self) -> Array:
        return self.places[self.weights.argmax()]

    @property
    def mean(self) -> Array:
        return self.weights @ self.places


def grid_posterior(model: Forward, stride: int = 1) -> Posterior:
    """Where few candidates are plausible, a finer grid covers those. `stride` is the number of sensors."""
    coarse = _evaluate(model, np.zeros(2), model.size, CANDIDATES, stride)
    plausible = coarse.places[coarse.weights > coarse.weights.max() * np.exp(-_PLAUSIBLE)]
    low = np.maximum(plausible.min(axis=0) - 1.5 * coarse.spacing, 0)
    high = np.minimum(plausible.max(axis=0) + 1.5 * coarse.spacing, model.size)
    is_finer = (high - low).max() / _CLOSER_LOOK < coarse.spacing
    return _evaluate(model, low, high, _CLOSER_LOOK, stride) if is_finer else coarse


def best_fit(values: Array, responses: Array) -> tuple[Array, Array]:
    """Each place's best strength, and the sum of squares that it explains."""
    overlap = np.maximum(values.astype(np.float32) @ responses, 0).astype(float)
    strength = overlap / (np.einsum("ij,ij->j", responses, responses).astype(float) + 1e-30)
    return strength, strength * overlap


def _evaluate(model: Forward, low: Array, high: Array, count: int, stride: int) -> Posterior:
    centres = (np.arange(count) + 0.5) / count
    places = low + (high - low) * np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
    values = model.values / (np.abs(model.values).max() or 1.0)
    responses = model.responses(places)
    strength, explained = best_fit(values, responses)
    best = explained.argmax()
    residual = values - strength[best] * responses[:, best]
    # Residuals that repeat each other are the model's error, and say less than their number suggests.
    squares = residual @ residual + 1e-6
    correlation = np.clip(residual[stride:] @ residual[:-stride] / squares, 0, 0.99)
    variance = squares / len(values) * (1 + correlation) / (1 - correlation)
    weights = np.exp((explained - explained[best]) / (2 * variance))
    spacing = float((high - low).max() / count)
    return Posterior(places, weights / weights.sum(), spacing, explained[best] / (2 * variance), residual)
