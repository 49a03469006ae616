"""The whole firmware on the emulated Cortex-M0, with 32-bit words and floats, in a board's heap."""

import gc
import json
import sys

from houndsim.board.machine import Machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SYSTICK = 0xE000E010
_SYSTICK_MASK = 0xFFFFFF
_INSTRUCTIONS_PER_COUNT = 1e9 / 16e6 / 8


class _Missing:
    """The little that the firmware needs of the modules that this build lacks: os, socket and select."""

    AF_INET = SOCK_STREAM = EAGAIN = EINPROGRESS = 0
    listdir = poll = staticmethod(lambda *_: [])
    getaddrinfo = staticmethod(lambda *_: [[0]])
    statvfs = staticmethod(lambda _: (4096,) * 4)


class _Link:
    def __init__(self) -> None:
        self.arriving: list = []
        self.dropped = 0

    def poll(self, _now_ms: int) -> list:
        return self.arriving

    def send(self, _payload: bytes) -> bool:
        return True


def _heap_in_use() -> int:
    gc.collect()
    return gc.mem_alloc()


def main(view: "Any") -> dict:
    """`view("job")` has the set-up; `view("ticks")` has each tick's inputs, 1 KB apiece."""
    import machine

    counter = machine.mem32
    counter[_SYSTICK + 4], counter[_SYSTICK] = _SYSTICK_MASK, 5
    sys.modules.update({name: _Missing for name in ("os", "socket", "select")})
    board, link, ticks = Machine(True, json.loads(view("job"))["chips"]), _Link(), view("ticks")
    costs = [0] * (len(ticks) // 1024)
    gc.collect()
    ballast = [
        bytearray(1000) for _ in range((gc.mem_free() - json.loads(view("job"))["heap_bytes"]) // 1024)
    ]
    empty = _heap_in_use()
    room = gc.mem_free()
    gc.threshold(1024)  # as the loader does
    from houndbot import main as firmware

    config = dict(json.loads(view("job"))["config"], calibration={})
    wiring = firmware.Wiring(board, config["i2c"])
    real_link = firmware.make_link(config["link"], wiring, board)
    robot = firmware.Robot(config, wiring, link, "", 1)
    config.clear()
    gc.threshold(-1)
    live = 0
    for tick in range(len(costs)):
        board.apply(firmware.PERIOD_MS, json.loads(ticks[1024 * tick : 1024 * tick + 1024]))
        link.arriving = [bytes.fromhex(text) for text in board.inputs["commands"]]
        started = counter[_SYSTICK + 8]
        robot.step(board.now_ms)
        costs[tick] = (started - counter[_SYSTICK + 8]) & _SYSTICK_MASK
        board.inputs, link.arriving = {}, []
        live = max(live, _heap_in_use() - empty)
    pose = robot.senses.pose
    return {
        "live_bytes": live,
        "room_bytes": ballast and room,
        "mean_instructions": round(_INSTRUCTIONS_PER_COUNT * sum(costs) / len(costs)),
        "worst_instructions": round(_INSTRUCTIONS_PER_COUNT * max(costs)),
        "state": robot.pilot.state if robot.gate.armed else robot.gate.reason,
        "position_m": [pose.x_m, pose.y_m],
        "dropped": robot.dropped + real_link.dropped,
    }
