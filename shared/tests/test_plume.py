import numpy as np
import pytest
from scipy.special import k0, k0e

from houndcore import fence, frames, plume


@pytest.mark.parametrize("x", np.geomspace(0.005, 500, 12))
def test_the_bessel_function_agrees_with_scipy(x):
    assert plume.scaled_bessel_k0(x) == pytest.approx(k0e(x), rel=1e-6)


def test_the_hit_rate_is_the_papers_equation_4():
    length = np.sqrt(400 / 101)
    expected = 3 / np.log(length) * np.exp(12 / 2) * k0(13 / length)
    assert plume.hit_rate(12, 5, 3, 1, 1, 400, 1) == pytest.approx(expected)


def test_a_westerly_blows_toward_plus_x():
    assert frames.wind_vector(2, 270) == pytest.approx((2, 0))
    assert frames.wind_from_deg(0, -1) == pytest.approx(0)
    assert frames.turn_deg(359, 1) == 2


def test_a_concave_fence():
    corner = [(0, 0), (4, 0), (4, 2), (2, 2), (2, 4), (0, 4)]
    assert fence.contains(corner, 1, 3)
    assert not fence.contains(corner, 3, 3)
    assert fence.edge_distance(corner, 3, 3) == pytest.approx(1)
