import json
import math
import signal
import subprocess
import sys
from pathlib import Path

import psutil
from mcap.reader import make_reader

COMMAND = [str(Path(sys.executable).with_name("plumehound")), "demo", "--headless", "--json"]


def test_the_demo_finds_the_leak_on_micropython_through_each_broker(broker, micropython, tmp_path):
    address = "{}:{}".format(*broker)
    done = subprocess.run([*COMMAND, "--out", tmp_path, "--broker", address], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["status"], result["firmware_runtime"]) == ("found", "micropython")
    assert math.dist((result["x_m"], result["y_m"]), (result["true_x_m"], result["true_y_m"])) < 2
    assert Path(result["picture"]).read_bytes().startswith(b"\x89PNG")
    with open(result["log"], "rb") as log:
        assert sum(1 for _ in make_reader(log).iter_messages()) > 3 * result["search_s"]


def test_ctrl_c_stops_every_process_without_a_traceback(tmp_path):
    with subprocess.Popen([*COMMAND, "--out", tmp_path], stderr=subprocess.PIPE, text=True) as demo:
        assert any("joined" in line for line in demo.stderr)
        robots = psutil.Process(demo.pid).children()
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.stderr.read()
    assert len(robots) == 3
    assert demo.returncode == 130
    assert not any(robot.is_running() for robot in robots)
