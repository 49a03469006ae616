"""Firmware processes that live in a simulated world and talk to a real broker."""

import json
import secrets
import subprocess
from pathlib import Path
from typing import Self

import numpy as np

from houndlab.runtimes import Runtime
from houndlab.scenarios import Scenario
from houndsim.plumes import STEP_S
from houndsim.vehicles import DifferentialDrive
from houndsim.world import World

_SCRIPT = Path(__file__).parent / "onboard" / "virtual_robot.py"


class VirtualRobot:
    def __init__(self, runtime: Runtime, config: dict, start_m: tuple[float, float]) -> None:
        self.vehicle = DifferentialDrive(*start_m, heading_deg=270.0)
        self.wheels_mps = (0.0, 0.0)
        self.sent_seq = self.command_seq = 0
        self.runtime = ""
        # In a session of its own, so that Ctrl-C reaches only the demo, which then shuts down in order.
        self._process = subprocess.Popen(
            [*runtime.command, _SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env=runtime.environment(), text=True, bufsize=1, start_new_session=True,
        )  # fmt: skip
        self.tell(config)

    def tell(self, value: object) -> None:
        print(json.dumps(value), file=self._process.stdin, flush=True)

    def listen(self) -> None:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line.startswith("["):
            raise RuntimeError(f"The firmware stopped: {line}{self._process.stdout.read()}")
        self.wheels_mps, self.sent_seq, self.command_seq, self.runtime = json.loads(line)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


class VirtualFleet:
    def __init__(self, scenario: Scenario, runtime: Runtime, broker: tuple[str, int]) -> None:
        mission = scenario.mission
        starts = np.array([robot.start_m for robot in mission.robots.values()])
        self._world = World(scenario.scene, starts, scenario.seed)
        self._measured = self._world.advance(starts[None])[0].tolist()
        self._steps = 0
        common = {"fleet": mission.fleet, "host": broker[0], "port": broker[1], "boot": secrets.randbits(30)}
        self.robots = {
            name: VirtualRobot(runtime, common | {"name": name, "speed_mps": robot.speed_mps}, robot.start_m)
            for name, robot in mission.robots.items()
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for robot in self.robots.values():
            robot.close()

    @property
    def now_s(self) -> float:
        return self._steps * STEP_S

    def advance(self) -> None:
        for robot in self.robots.values():
            robot.vehicle.advance(robot.wheels_mps[0], robot.wheels_mps[1], STEP_S)
        places = np.array([[(robot.vehicle.x_m, robot.vehicle.y_m) for robot in self.robots.values()]])
        self._measured = self._world.advance(places)[0].tolist()
        self._steps += 1
        self.run_firmware()

    def run_firmware(self) -> None:
        """One pass of each control loop. Repeating it without `advance` lets the network catch up."""
        for robot, (x_m, y_m, *air) in zip(self.robots.values(), self._measured, strict=True):
            robot.tell([round(self.now_s * 1000), x_m, y_m, robot.vehicle.heading_deg, *air])
        for robot in self.robots.values():
            robot.listen()
