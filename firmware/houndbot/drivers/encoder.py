"""A quadrature encoder, counted once a cycle: in hardware where the chip can, else by interrupt."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Encoder:
    def __init__(self, machine: "Any", index: int, pins: list) -> None:
        a, self._b = (machine.Pin(number, machine.Pin.IN) for number in pins)
        self._counter = machine.Encoder(index, a, self._b) if hasattr(machine, "Encoder") else None
        self._count = self._taken = 0
        if not self._counter:
            a.irq(self._edge, machine.Pin.IRQ_RISING, hard=True)

    def take(self) -> int:
        """Pulses since the last call, positive when A leads B."""
        count = self._counter.value() if self._counter else self._count
        pulses, self._taken = (count - self._taken + 0x8000 & 0xFFFF) - 0x8000, count
        return pulses

    def _edge(self, _pin: "Any") -> None:
        # A hard interrupt must not allocate, so the count stays a small integer.
        self._count = self._count + 1 - 2 * self._b.value() & 0xFFFF
