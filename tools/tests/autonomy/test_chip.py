"""The firmware's own code, compiled for and run on an emulated Cortex-M0."""

import os
from dataclasses import replace

import pytest

from houndbot.autonomy import tables
from houndcore import summary
from houndlab import emulator
from houndlab.autonomy import chip
from houndlab.autonomy.solo import leak_seeds
from houndlab.scenarios import field_scenario


@pytest.fixture(scope="module")
def recordings():
    if not emulator.is_available():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("QEMU or the ARM compiler is not available")
    scenarios = [field_scenario(seed, robots=1) for seed in leak_seeds(0, 40)]
    with_keep_outs = [one for one in scenarios if one.scene.obstacles]
    return [chip.record(one) for one in scenarios[:4] + with_keep_outs[:2]]


def test_the_chip_gives_the_hosts_results_within_its_budget(recordings):
    cost = chip.measure(recordings)
    assert cost.same_as_host == 1
    assert any(chip.replay_on_host(one)[0] for one in recordings)
    assert cost.step_bytes == 0
    assert 30_000 < cost.step_instructions < cost.worst_step_instructions <= 1_300_000
    assert 10_000 < cost.heap_bytes <= 40_000


def test_steps_and_seeding_run_with_the_heap_locked(recordings):
    blobs = [summary.BLOBS] + [9000, 7000, 3000] * summary.BLOB_COUNT
    grid = [summary.GRID] + list(range(0, 31_500, 700))
    seeded = [
        replace(one, config=one.config | {"summary": numbers})
        for one, numbers in zip(recordings[-2:], (blobs, grid), strict=True)
    ]
    assert chip.measure(recordings[:2] + seeded, lock_heap=True).same_as_host == 1


def test_the_comparison_notices_a_difference(recordings, monkeypatch):
    monkeypatch.setattr(tables, "POLICY", bytes(len(tables.POLICY)))
    assert chip.measure(recordings[:2]).same_as_host < 1
