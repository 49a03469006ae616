import json
import math
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from mcap.reader import make_reader

from houndlab import runtimes
from houndlab.demo import DemoOptions, run_demo

COMMAND = [str(Path(sys.executable).with_name("plumehound")), "demo", "--headless", "--json"]


def found(done):
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["status"] == "found"
    assert math.dist((result["x_m"], result["y_m"]), (result["true_x_m"], result["true_y_m"])) < 2
    return result


def test_the_demo_finds_the_leak_on_micropython_through_each_broker(broker, micropython, tmp_path):
    address = "{}:{}".format(*broker)
    done = subprocess.run([*COMMAND, "--out", tmp_path, "--broker", address], capture_output=True, text=True)
    result = found(done)
    assert result["firmware_runtime"] == "micropython"
    assert Path(result["picture"]).read_bytes().startswith(b"\x89PNG")
    with open(result["log"], "rb") as log:
        assert sum(1 for _ in make_reader(log).iter_messages()) > 3 * result["search_s"]


def test_ctrl_c_stops_every_process_without_a_traceback(tmp_path):
    with subprocess.Popen([*COMMAND, "--out", tmp_path], stderr=subprocess.PIPE, text=True) as demo:
        try:
            assert any("joined" in line for line in demo.stderr)
            robots = psutil.Process(demo.pid).children()
            demo.send_signal(signal.SIGINT)
            assert "Traceback" not in demo.communicate(timeout=60)[1]
        finally:
            demo.kill()
    assert len(robots) == 3
    assert demo.returncode == 130
    assert not any(robot.is_running() for robot in robots)


@pytest.mark.parametrize(
    "options",
    [
        ["--autonomous"],
        ["--link-loss-at", "8", "--link-loss-for", "15"],
        ["--link-loss-at", "8", "--link-loss-for", "9999"],
    ],
)
def test_the_demo_finds_the_leak_without_the_stations_guidance(options, tmp_path):
    done = subprocess.run([*COMMAND, "--out", tmp_path, *options], capture_output=True, text=True)
    result = found(done)
    assert (result["decided_by"] == "station") == ("The link is back" in done.stderr) == (len(options) > 1)


def test_without_micropython_the_demo_runs_on_cpython_and_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(runtimes, "find_program", lambda *_: None)
    said = []
    result = run_demo(DemoOptions(folder=tmp_path), said.append)
    assert result.firmware_runtime == "cpython" and "CPython" in said[0]
    assert math.dist((result.estimate.x_m, result.estimate.y_m), result.truth_m) < 2
