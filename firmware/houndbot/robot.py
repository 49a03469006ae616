"""The control loop: sample, report, obey. `step` returns at once, whatever the network does."""

from houndbot.motion import steer
from houndcore import messages, packing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_READING_MS = 200
_STATUS_MS = 1000
_LINK_LOSS_MS = 3000


class Robot:
    """`hardware` has gas(), wind(), pose() and drive(left, right); `link` has send() and poll()."""

    def __init__(self, hardware: "Any", link: "Any", speed_mps: float, boot: int) -> None:
        self._hardware = hardware
        self._link = link
        self._speed_mps = speed_mps
        self._boot = boot
        self._goal: tuple | None = None
        self._commanded_ms = self._reading_due_ms = self._status_due_ms = 0
        self.armed = False
        self.sent_seq = self.command_seq = self.dropped = 0

    def step(self, now_ms: int) -> None:
        for payload in self._link.poll(now_ms):
            self._receive(payload, now_ms)
        if now_ms - self._commanded_ms > _LINK_LOSS_MS:
            self._goal = None
        pose = self._hardware.pose()
        self._hardware.drive(*(steer(pose, self._goal, self._speed_mps) if self._goal else (0.0, 0.0)))
        if now_ms >= self._reading_due_ms:
            self._reading_due_ms = now_ms + _READING_MS
            speed, direction = self._hardware.wind()
            fields = {"concentration": self._hardware.gas(), "wind_speed_mps": speed}
            fields["wind_from_deg"] = direction
            self._report(messages.READING, fields, pose, now_ms)
        if now_ms >= self._status_due_ms:
            state = "driving" if self._goal else "holding" if self.armed else "disarmed"
            fields = {"state": state, "command_seq": self.command_seq}
            fields["dropped"] = self.dropped + self._link.dropped
            if self._report(messages.STATUS, fields, pose, now_ms):
                self._status_due_ms = now_ms + _STATUS_MS

    def _report(self, kind: int, fields: dict, pose: tuple, now_ms: int) -> bool:
        fields.update(kind=kind, boot=self._boot, seq=self.sent_seq + 1, time_ms=now_ms)
        fields.update(x_m=pose[0], y_m=pose[1])
        sent = self._link.send(packing.pack(messages.to_wire(fields)))
        self.sent_seq += sent
        return sent

    def _receive(self, payload: bytes, now_ms: int) -> None:
        try:
            command = messages.from_wire(packing.unpack(payload))
        except ValueError:
            self.dropped += 1
            return
        kind = command["kind"]
        if kind < messages.ARM or command["boot"] != self._boot or command["seq"] <= self.command_seq:
            self.dropped += 1
            return
        self.command_seq = command["seq"]
        self._commanded_ms = now_ms
        if kind == messages.ARM:
            self.armed = True
        elif kind == messages.STOP:
            self.armed = False
            self._goal = None
        elif self.armed:
            self._goal = (command["x_m"], command["y_m"])
