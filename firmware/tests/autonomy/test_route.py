import math

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from houndbot.autonomy.route import Route
from houndbot.autonomy.vectors import length

MARGIN = 12
YARD = [(0, 0), (960, 0), (960, 640), (0, 640)]
HORSESHOE = [(0, 0), (960, 0), (960, 640), (640, 640), (640, 160), (320, 160), (320, 640), (0, 640)]
BAY = [(400, 160), (640, 160), (640, 480), (400, 480), (400, 420), (580, 420), (580, 220), (400, 220)]
SITES = {
    "horseshoe": [HORSESHOE],
    "bay": [YARD, BAY],
    "overlapping keep-outs": [
        YARD[::-1],
        [(400, -50), (500, -50), (500, 300), (400, 300)],
        [(450, 250), (700, 250), (700, 500), (450, 500)],
    ],
}
places = st.tuples(st.integers(0, 960), st.integers(0, 640))


def site(name):
    fence, *keep_outs = SITES[name]
    free = shapely.Polygon(fence).difference(shapely.union_all(list(map(shapely.Polygon, keep_outs))))
    return Route([list(ring) for ring in SITES[name]], MARGIN), free


@given(st.integers(-200_000, 200_000), st.integers(-200_000, 200_000))
def test_length_is_close_to_euclid(x, y):
    assert length(x, y) == pytest.approx(math.hypot(x, y), rel=0.003, abs=1.5)


@pytest.mark.parametrize("name", SITES)
@given(places)
def test_settle_leaves_free_points_alone_and_knows_forbidden_ones(name, place):
    route, free = site(name)
    was_free = route.settle(*place)
    if free.buffer(-2 * MARGIN).contains(shapely.Point(place)):
        assert was_free and (route.x, route.y) == place
    if not free.contains(shapely.Point(place)):
        assert not was_free


@pytest.mark.parametrize("name", SITES)
@given(places, places)
def test_the_robot_arrives_without_leaving_free_space(name, start, target):
    route, free = site(name)
    if not all(free.buffer(-2 * MARGIN).contains(shapely.Point(one)) for one in (start, target)):
        return
    x, y = start
    for _ in range(600):
        assert route.plan(round(x), round(y), *target)
        assert free.covers(shapely.LineString([(x, y), (route.x, route.y)]))
        if (route.x, route.y) == target:
            return
        share = min(1, 16 / math.dist((x, y), (route.x, route.y)))
        x, y = x + share * (route.x - x), y + share * (route.y - y)
    pytest.fail("it never saw the target")
