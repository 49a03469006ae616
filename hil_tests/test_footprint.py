import os

import pytest

from houndlab import emulator
from houndlab.hil.footprint import measure_footprint
from houndlab.hil.trial import START_M

pytestmark = pytest.mark.skipif(
    not (emulator.is_available() or os.environ.get("CI")), reason="needs the emulated chip"
)


def test_the_flashed_firmware_searches_in_100_kb_with_single_precision():
    chip = measure_footprint(100 * 1024, seconds=16)
    assert (chip["state"], chip["dropped"]) == ("alone", 0)
    assert chip["room_bytes"] < 101 * 1024
    assert chip["position_m"] == pytest.approx(START_M, abs=0.02)  # parsed from GGA at 151° E


@pytest.mark.parametrize(("heap_kb", "states"), [(100, {"holding", "alone"}), (110, {"alone"})])
def test_a_robot_arms_in_a_redrawn_area_and_searches_alone_if_the_heap_allows(heap_kb, states):
    assert measure_footprint(heap_kb * 1024, seconds=4, is_redrawn=True)["state"] in states
