"""On the emulated chip: the heap that the whole firmware holds once it has started."""

import gc
import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Absent:
    """Stands in for the pins, buses, radio and files that the emulated chip lacks, and takes no heap."""

    def __getattr__(self, name: str) -> "Any":
        return 0 if name.isupper() and name not in ("ADC", "I2C", "PWM", "UART", "WLAN") else self

    def __call__(self, *_args: "Any", **_keys: "Any") -> "Any":
        return self

    def __getitem__(self, _index: int) -> "Any":
        return self

    def listdir(self, _path: str) -> list:
        return []

    def statvfs(self, _path: str) -> tuple:
        return (0,) * 10

    def urandom(self, count: int) -> bytes:
        return bytes(count)


def main(view: "Any") -> int:
    absent = sys.modules["os"] = sys.modules["socket"] = sys.modules["select"] = _Absent()
    gc.collect()
    empty = gc.mem_alloc()
    config = json.loads(view("config"))
    from houndbot import main as firmware
    from houndbot.wiring import Wiring

    wiring = Wiring(absent, config["i2c"])
    robot = firmware.make_robot(config, wiring, firmware.make_link(config["link"], wiring, absent), "/data")
    gc.collect()
    return robot and gc.mem_alloc() - empty
