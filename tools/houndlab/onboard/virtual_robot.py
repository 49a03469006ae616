"""The firmware on a board whose clock and instruments arrive on standard input, one JSON line a tick."""

import json
import sys

from houndbot.mqtt import MqttLink
from houndbot.robot import Robot
from houndcore.messages import downlink_topic, uplink_topic


class PipedHardware:
    def __init__(self) -> None:
        self.inputs: list = []
        self.wheels = (0.0, 0.0)

    def pose(self) -> tuple:
        return tuple(self.inputs[1:4])

    def gas(self) -> float:
        return self.inputs[4]

    def wind(self) -> tuple:
        return tuple(self.inputs[5:7])

    def drive(self, left_mps: float, right_mps: float) -> None:
        self.wheels = (left_mps, right_mps)


def main() -> None:
    config = json.loads(sys.stdin.readline())
    fleet, name = config["fleet"], config["name"]
    topics = uplink_topic(fleet, name), downlink_topic(fleet, name)
    link = MqttLink(config["host"], config["port"], fleet + "-" + name, *topics)
    hardware = PipedHardware()
    robot = Robot(hardware, link, config["speed_mps"], config["boot"])
    while line := sys.stdin.readline():
        hardware.inputs = json.loads(line)
        robot.step(hardware.inputs[0])
        print(json.dumps([hardware.wheels, robot.sent_seq, robot.command_seq, sys.implementation.name]))


main()
