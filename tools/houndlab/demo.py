"""The whole system against a simulated leak: broker, firmware processes, station and world, in lockstep."""

import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from houndlab.runtimes import Progress, firmware_runtime
from houndlab.scenarios import demo_scenario
from houndlab.virtual_fleet import VirtualFleet
from houndsim.plumes import STEP_S
from plumehound.fleet.broker import embedded_broker
from plumehound.fleet.mqtt import MqttLink
from plumehound.fleet.station import Station
from plumehound.recording.log import LogWriter
from plumehound.recording.picture import draw_search
from plumehound.records import Estimate, Point

_NETWORK_TIMEOUT_S = 15.0


@dataclass(frozen=True)
class DemoResult:
    estimate: Estimate
    truth_m: Point
    search_s: float
    firmware_runtime: str
    log: Path
    picture: Path


def run_demo(seed: int, folder: Path, broker: tuple[str, int] | None, progress: Progress) -> DemoResult:
    # A fleet name of its own keeps the demo's commands away from real robots on a shared broker.
    scenario = demo_scenario(seed).with_mission(fleet=f"demo-{secrets.token_hex(4)}")
    runtime = firmware_runtime(progress)
    folder.mkdir(parents=True, exist_ok=True)
    log_path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{scenario.mission.fleet}.mcap"
    with ExitStack() as stack:
        broker = broker or stack.enter_context(embedded_broker())
        link = stack.enter_context(MqttLink(*broker, scenario.mission.fleet))
        station = Station(
            scenario.mission, seed, stack.enter_context(LogWriter(log_path, scenario.mission, seed))
        )
        fleet = stack.enter_context(VirtualFleet(scenario, runtime, broker))
        lockstep = Lockstep(fleet, station, link)
        lockstep.wait_for(lambda: len(station.robots) == len(fleet.robots))
        progress(
            f"{len(fleet.robots)} robots on {runtime.name} joined the broker at {broker[0]}:{broker[1]}."
        )
        lockstep.deliver(station.arm(fleet.now_s))
        while station.search.estimate().status == "uncertain" and fleet.now_s < scenario.scene.duration_s:
            lockstep.deliver(station.guide(fleet.now_s))
            lockstep.run_one_second()
            if round(fleet.now_s) % 10 == 0:
                progress(f"{fleet.now_s:4.0f} s  {station.search.estimate()}")
        lockstep.deliver(station.stop(fleet.now_s))
    truth_m = scenario.scene.release.x_m, scenario.scene.release.y_m
    picture = log_path.with_suffix(".png")
    draw_search(station.search, picture, truth_m)
    reported = next(iter(fleet.robots.values())).runtime
    return DemoResult(station.search.estimate(), truth_m, round(fleet.now_s, 1), reported, log_path, picture)


@dataclass
class Lockstep:
    """Holds simulated time still until the real network has delivered what was sent."""

    fleet: VirtualFleet
    station: Station
    link: MqttLink

    def run_one_second(self) -> None:
        for _ in range(round(1 / STEP_S)):
            self.fleet.advance()
        robots = self.fleet.robots.items()
        self.wait_for(
            lambda: all(self.station.robots[name].latest_seq >= one.sent_seq for name, one in robots)
        )

    def deliver(self, commands: list[tuple[str, bytes]]) -> None:
        for robot, payload in commands:
            self.link.send(robot, payload)
        robots = self.fleet.robots.items()
        self.wait_for(
            lambda: all(one.command_seq >= self.station.robots[name].command_seq for name, one in robots)
        )

    def wait_for(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _NETWORK_TIMEOUT_S
        while not condition():
            if time.monotonic() > deadline:
                raise ConnectionError("The robots and the station cannot hear each other; check the broker.")
            self.fleet.run_firmware()
            for robot, payload in self.link.receive(0.001):
                self.station.receive(robot, payload, self.fleet.now_s)
