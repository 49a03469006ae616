"""The station's logic: messages in, commands out. The caller owns the clock and the link."""

from collections import Counter
from dataclasses import dataclass, field

import msgpack

from houndcore import messages
from plumehound.mission import Mission
from plumehound.recording.log import LogWriter
from plumehound.records import Reading
from plumehound.search import Search

_REMEMBERED_MESSAGES = 4096


@dataclass
class RobotView:
    """What the station knows of one boot of one robot."""

    boot: int
    clock_offset_s: float
    state: str = "unknown"
    latest_seq: int = 0
    command_seq: int = 0
    seen: dict[int, None] = field(default_factory=dict)


class Station:
    def __init__(self, mission: Mission, seed: int, log: LogWriter) -> None:
        self.search = Search(mission, seed)
        self.robots: dict[str, RobotView] = {}
        self.dropped: Counter[str] = Counter()
        self._log = log

    def receive(self, robot: str, payload: bytes, now_s: float) -> None:
        """A bad message is counted in `dropped` and changes nothing else."""
        if robot not in self.search.mission.robots:
            self.dropped["unknown robot"] += 1
            return
        if len(payload) > messages.MAX_BYTES:
            self.dropped["oversized"] += 1
            return
        try:
            message = messages.from_wire(msgpack.unpackb(payload))
            if message["kind"] >= messages.ARM:
                raise ValueError("a command from a robot")
        except ValueError:
            self.dropped["malformed"] += 1
            return
        view = self.robots.get(robot)
        if view is None or view.boot != message["boot"]:
            view = self.robots[robot] = RobotView(message["boot"], now_s - message["time_ms"] / 1000)
        if message["seq"] in view.seen:
            self.dropped["duplicate"] += 1
            return
        time_s = view.clock_offset_s + message["time_ms"] / 1000
        if time_s > now_s + 60:
            self.dropped["from the future"] += 1
            return
        view.seen[message["seq"]] = None
        if len(view.seen) > _REMEMBERED_MESSAGES:
            del view.seen[next(iter(view.seen))]
        view.latest_seq = max(view.latest_seq, message["seq"])
        self._log.message(robot, "up", payload, now_s)
        if message["kind"] == messages.STATUS:
            view.state = message["state"]
        else:
            fields = ("x_m", "y_m", "concentration", "wind_speed_mps", "wind_from_deg")
            self.search.observe(Reading(robot, time_s, *(message[name] for name in fields)))

    def arm(self, now_s: float) -> list[tuple[str, bytes]]:
        return [self._command(robot, now_s, kind=messages.ARM) for robot in self.robots]

    def stop(self, now_s: float) -> list[tuple[str, bytes]]:
        return [self._command(robot, now_s, kind=messages.STOP) for robot in self.robots]

    def guide(self, now_s: float) -> list[tuple[str, bytes]]:
        goals = self.search.decide()
        self._log.estimate(self.search.estimate(), now_s)
        return [
            self._command(robot, now_s, kind=messages.GOTO, x_m=goals[robot][0], y_m=goals[robot][1])
            for robot in self.robots
        ]

    def _command(self, robot: str, now_s: float, **fields: float) -> tuple[str, bytes]:
        view = self.robots[robot]
        view.command_seq += 1
        wire = messages.to_wire({"boot": view.boot, "seq": view.command_seq, **fields})
        payload = msgpack.Packer(use_single_float=True).pack(wire)
        self._log.message(robot, "down", payload, now_s)
        return robot, payload
