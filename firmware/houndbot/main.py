"""Start-up and the timed loop. The board's modules are passed in, so that the bench can model them."""

import gc
import json
import os
import sys

from houndbot.robot import PERIOD_MS, Robot
from houndbot.wiring import Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Clock:
    """Milliseconds since boot. The board's own ticks wrap after 12 days."""

    def __init__(self, time: "Any") -> None:
        self._time = time
        self._ticks = time.ticks_ms()
        self._now_ms = 0

    def now_ms(self) -> int:
        ticks = self._time.ticks_ms()
        self._now_ms += self._time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._now_ms


def make_link(config: dict, wiring: Wiring, network: "Any") -> "Any":
    if "uart" in config:
        from houndbot.links.serial import SerialLink

        return SerialLink(wiring.uart(config), config["bytes_per_s"])
    from houndbot.links.mqtt import MqttLink
    from houndbot.links.wifi import WifiLink

    return WifiLink(network.WLAN(network.STA_IF), config, MqttLink(config))


def make_robot(config: dict, wiring: Wiring, link: "Any", folder: str) -> Robot:
    """`folder` outlives every update: it holds the calibration, the backlog and the last crash."""
    for path in (folder, folder + "/backlog"):
        try:
            os.mkdir(path)
        except OSError:
            pass
    config["calibration"] = _calibration(folder, config["gas"]["part"])
    robot = Robot(config, wiring, link, folder + "/backlog", 1 + (int.from_bytes(os.urandom(4), "big") >> 3))
    machine = wiring.machine
    cause = machine.reset_cause()
    robot.reset_cause = {machine.PWRON_RESET: "power on", machine.WDT_RESET: "watchdog"}.get(cause, "reset")
    if "crashed" in os.listdir(folder):
        os.rename(folder + "/crashed", folder + "/last_crash.txt")
        robot.reset_cause = "crash"
    return robot


def _calibration(folder: str, part: str) -> dict:
    try:
        with open(folder + "/calibration.json") as file:
            saved = json.load(file)
        return dict(saved["gas"].get(part, {}), **saved["mount"])  # another part's zero would mislead
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def note_crash(folder: str, error: Exception) -> None:
    try:
        with open(folder + "/crashed", "w") as file:
            file.write(repr(error))
    except OSError:
        pass


def run(config: dict, machine: "Any", network: "Any", time: "Any", folder: str) -> "Any":
    """Returns after Ctrl-C, with the timer, if any, that must live on to feed the watchdog."""
    wiring = Wiring(machine, config["i2c"])
    wiring.output(config["drive"]["enable"])  # before anything that could fail
    robot = make_robot(config, wiring, make_link(config["link"], wiring, network), folder)
    gc.threshold(-1)  # the loader set it for start-up
    config.clear()  # each part has taken what it needs, and the heap is small
    clock = Clock(time)
    try:
        while True:
            started_ms = clock.now_ms()
            robot.step(started_ms)
            gc.collect()  # a short pause each period, instead of a long one at a bad moment
            robot.free_heap = gc.mem_free()
            spent_ms = clock.now_ms() - started_ms
            robot.worst_loop_ms = max(robot.worst_loop_ms, spent_ms)
            time.sleep_ms(max(1, PERIOD_MS - spent_ms))
    except KeyboardInterrupt:
        robot.gate.disarm("stop")
        if watchdog := robot.watchdog:  # keep it from resetting the board under the flasher
            feeder = machine.Timer(0 if sys.platform == "esp32" else -1)
            feeder.init(period=200, callback=lambda _: watchdog.feed())
            return feeder
    except Exception as error:
        robot.gate.disarm("crash")
        note_crash(folder, error)
        time.sleep_ms(500)
        machine.reset()
