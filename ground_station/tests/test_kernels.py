import re

import numba
import numpy as np
import pytest

from plumehound.belief.particles import normalise, summarise, systematic_resample
from plumehound.kernels import fast_exp, fast_log


@numba.njit(fastmath=True, error_model="numpy")
def apply_both(values, exps, logs):
    for i in range(len(values)):
        exps[i] = fast_exp(values[i])
    for i in range(len(values)):
        logs[i] = fast_log(exps[i])


def test_exp_and_log_are_accurate_and_vectorise():
    values = np.linspace(-30, 30, 10_001, dtype=np.float32)
    exps, logs = np.empty_like(values), np.empty_like(values)
    apply_both(values, exps, logs)
    assert exps == pytest.approx(np.exp(values.astype(float)), rel=1e-5)
    assert logs == pytest.approx(np.log(exps.astype(float)), abs=1e-5)
    code = apply_both.inspect_llvm(apply_both.signatures[0])
    assert re.search(r"llvm\.floor\.v\d+f32", code)
    assert re.search(r"fdiv [a-z ]*<\d+ x float>", code)


def test_the_summary_matches_a_sort():
    rng = np.random.default_rng(0)
    xs, ys, log_weights = rng.normal(0, [[5], [1], [1]], (3, 4000)).astype(np.float32)
    weights, effective = normalise(log_weights)
    assert effective == pytest.approx(1 / (weights @ weights), rel=1e-3)
    x, y, radius = summarise(xs, ys, weights)
    assert (x, y) == pytest.approx((weights @ xs, weights @ ys), abs=1e-3)
    expected = np.quantile(np.hypot(xs - x, ys - y), 0.95, weights=weights, method="inverted_cdf")
    assert radius == pytest.approx(expected, rel=0.01)


def test_systematic_resampling_gives_each_particle_its_share():
    weights = np.random.default_rng(1).dirichlet(np.ones(50)).astype(np.float32)
    counts = np.bincount(systematic_resample(weights, 1000, 0.3), minlength=50)
    assert np.abs(counts - 1000 * weights).max() <= 1
