"""What one sample would reveal at each place, in nats. For the operator's map; no decision uses it."""

import math

import numpy as np

from plumehound.belief import likelihood as lk
from plumehound.belief.coverage import RANGES_M, WEAK, Coverage
from plumehound.belief.particles import systematic_resample, take
from plumehound.kernels import Array, dot, kernel
from plumehound.strategies.homing import expected_levels

_DRAWS = 192
_NOISE2 = 0.5


@kernel
def on_trail(particles: Array, weights: Array, forecast: Array, floor: float, xs: Array, ys: Array) -> Array:
    """The measure by which robots home in. `xs` and `ys` are from the belief's origin."""
    sources = take(particles, systematic_resample(weights, 64, 0.5))
    work, circle = lk.unpack(sources), lk.enclose(sources)
    nats = np.empty(len(xs))
    for i in range(len(xs)):
        levels = expected_levels(sources, work, circle, forecast, xs[i], ys[i], floor)
        nats[i] = 0.5 * math.log1p(dot(levels, levels) / len(levels) / _NOISE2)
    return nats


def before_gas(coverage: Coverage, wind_mps: tuple[float, float], xs: Array, ys: Array) -> Array:
    """The mutual information between the source and meeting gas or not, for straight plumes."""
    mass = coverage.mass()
    strengths, cells = np.divmod(systematic_resample(mass.ravel() / mass.sum(), _DRAWS, 0.5), mass.shape[1])
    places, sources = xs + 1j * ys, coverage.cells[0, cells] + 1j * coverage.cells[1, cells]
    offsets = ((places[:, None] - sources) * np.exp(-1j * np.angle(complex(*wind_mps)))).astype(np.complex64)
    travel = np.maximum(offsets.real, 0)
    far2 = np.square(travel / np.take(RANGES_M, strengths).astype(np.float32))
    across = np.exp(np.maximum(-0.5 * offsets.imag**2 / (2 + travel * (0.04 + 0.01 * travel)), -12))
    chances = 1e-6 + 0.8 * across * (travel > 0) / (1 + far2 * far2 * far2)
    return _entropy(chances.mean(axis=1)) - _entropy(chances).mean(axis=1)


def searched(coverage: Coverage, xs: Array, ys: Array) -> Array:
    """The chance that even a weak source at each place would have been noticed by now."""
    from scipy.spatial import KDTree  # slow to import, and only the map needs it

    nearest = KDTree(coverage.cells.T).query(np.column_stack([xs, ys]))[1]
    # In a keep-out weak sources are written off unseen, so there the next strength speaks.
    return 1 - coverage.missed[WEAK:, nearest].max(axis=0)


def _entropy(chance: Array) -> Array:
    return -chance * np.log(chance) - (1 - chance) * np.log(1 - chance)
