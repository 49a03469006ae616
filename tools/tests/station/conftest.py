import os
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from houndlab.hil.boards import piped_board
from houndlab.hil.rig import Rig, Setup, equipped
from houndlab.hil.trial import MemoryLog
from houndlab.load.station_process import write_field_files
from houndlab.scenarios import demo_scenario

QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"
)
expect.set_options(timeout=30_000)


@pytest.fixture
def stored():
    """Files as the first release wrote them. They are never regenerated."""
    return Path(__file__).with_name("format_1")


@pytest.fixture
def page():
    """A Chromium tab. A script error, or a request to anywhere but the station, fails the test."""
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not available")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET.split())
        tab, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
        tab.on("pageerror", faults.append)
        tab.on(
            "request",
            lambda one: one.url.startswith(("http://127.0.0.1:", "file:", "data:")) or faults.append(one),
        )
        yield tab
        browser.close()
    assert not faults


@pytest.fixture
def yard(micropython, mosquitto, tmp_path):
    """A mission file, and the demo's robots on MicroPython in real time, waiting for a station."""
    scenario, path = equipped(demo_scenario(0), {"onboard": {"search": False}}), tmp_path / "mission.toml"
    secrets = write_field_files(scenario.mission, path)
    setup = Setup(partial(piped_board, micropython), broker=mosquitto, secrets=secrets, real_time=True)

    @contextmanager
    def robots():
        with Rig(scenario, setup, MemoryLog(keeps=False)) as rig:
            rig.station_runs, done = False, threading.Event()
            thread = threading.Thread(target=rig.run, args=(500, done.is_set), daemon=True)
            thread.start()
            try:
                yield rig
            finally:
                done.set()
                thread.join(60)

    return path, ("--broker", "{}:{}".format(*mosquitto)), robots
