import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from houndsim.transport import Field, Medium


@pytest.mark.parametrize(
    ("medium", "cells", "tolerance"),
    [
        (Medium(1.0), (100, 100), 0.003),
        (Medium(0.5, (2.0, -1.5), decay=0.7, walls="dirichlet"), (120, 90), 0.01),
        (Medium(0.01, (-2.5, 2.0)), (200, 200), 0.03),
        (Medium(0.0, (2.0, 0.0)), (200, 50), 0.05),
    ],
)
def test_a_cloud_follows_the_analytic_gaussian(medium, cells, tolerance):
    field = Field((20, 20), cells, medium)
    field.values += field.gaussian(10, 10, 0.8)
    field.advance(1.0)
    variance = 0.8**2 + 2 * medium.diffusivity
    distance2 = (field.xs - 10 - medium.velocity[0]) ** 2 + (field.ys[:, None] - 10 - medium.velocity[1]) ** 2
    exact = np.exp(-medium.decay - distance2 / (2 * variance)) / (2 * math.pi * variance)
    assert np.abs(field.values - exact).max() < tolerance * exact.max()


def test_neumann_walls_keep_all_of_a_pulse():
    field = Field((2, 1), (30, 20), Medium(1.0))
    readings, peaks = field.record([0.1, 0.5, 4.0], [(1.9, 0.9)], 3 * field.point(0.01, 0.33), until=0.25)
    assert readings[-1, 0] == pytest.approx(3 * 0.25 / 2, rel=1e-3)
    assert peaks[0] > peaks[1] > peaks[2]


def test_dirichlet_walls_drain_the_lowest_mode_at_its_rate():
    field = Field((1, 1), (40, 40), Medium(1.0, walls="dirichlet"))
    field.values += np.outer(np.sin(np.pi * field.ys), np.sin(np.pi * field.xs))
    field.advance(0.1)
    assert field.sample((0.5, 0.5))[0] == pytest.approx(math.exp(-0.2 * math.pi**2), rel=0.01)


speeds = st.floats(-30, 30)


@given(
    st.floats(0, 3),
    speeds,
    speeds,
    st.sampled_from(["dirichlet", "neumann"]),
    st.integers(2, 25),
    st.floats(0, 1),
)
def test_any_step_stays_between_zero_and_the_start(diffusivity, east, north, walls, count, duration):
    field = Field((1, 2), (count, 9), Medium(diffusivity, (east, north), walls=walls))
    field.values += np.random.default_rng(count).random(field.values.shape) > 0.7
    field.advance(duration)
    assert -1e-9 <= field.values.min() <= field.values.max() <= 1 + 1e-9
