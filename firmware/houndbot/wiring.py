"""Loads the drivers that the configuration names, and shares the buses between them."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def waiting_bytes(uart: "Any") -> bytes:
    """Asking a UART for more than it holds waits for as long as characters keep coming."""
    count = uart.any()
    return uart.read(count) if count else b""


class Wiring:
    """`machine` is MicroPython's module of that name, or the bench's model of it."""

    def __init__(self, machine: "Any", i2c: list) -> None:
        self.machine = machine
        self.shared: dict = {}
        self._i2c = i2c

    def device(self, config: dict) -> "Any":
        name = "houndbot.drivers." + config["driver"]
        __import__(name)
        return sys.modules[name].Driver(self, config)

    def output(self, number: int) -> "Any":
        return self.machine.Pin(number, self.machine.Pin.OUT, value=0)

    def i2c(self) -> "Any":
        if "i2c" not in self.shared:
            bus, sda, scl = self._i2c
            pin = self.machine.Pin
            # The timeout, in microseconds, allows for a BNO055 that stretches the clock.
            self.shared["i2c"] = self.machine.I2C(bus, sda=pin(sda), scl=pin(scl), freq=100000, timeout=10000)
        return self.shared["i2c"]

    def uart(self, config: dict) -> "Any":
        bus, tx, rx = config["uart"]
        pin = self.machine.Pin
        return self.machine.UART(
            bus, baudrate=config["baud"], tx=pin(tx), rx=pin(rx), rxbuf=1024, txbuf=config.get("txbuf", 256),
            timeout=0,
        )  # fmt: skip
