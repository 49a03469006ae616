"""An HC-SR04 ultrasonic range sensor. The value is the free distance ahead in metres, up to its reach."""

from houndbot.drivers.sensor import Sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from houndbot.wiring import Wiring

_US_PER_M = 5820
_SPACING_MS = 60


class Driver(Sensor):
    stale_ms = 500

    def __init__(self, wiring: "Wiring", config: dict) -> None:
        self._machine = machine = wiring.machine
        self._trigger = wiring.output(config["trigger"])
        self._echo = machine.Pin(config["echo"], machine.Pin.IN)
        self._reach_m = config["reach_m"]  # listening further would hold up the control loop
        self._due_ms = 0

    def sample(self, now_ms: int) -> None:
        # An echo line that stays high goes stale here, so it is never taken for a clear path.
        if now_ms < self._due_ms or self._echo.value():
            return
        self._due_ms = now_ms + _SPACING_MS
        self._trigger.value(1)
        self._machine.time_pulse_us(self._trigger, 0, 10)  # waits out the 10 µs pulse
        self._trigger.value(0)
        pulse_us = self._machine.time_pulse_us(self._echo, 1, int(self._reach_m * _US_PER_M))
        if pulse_us != -2:  # -2: it never answered; -1: it answered, and nothing is within reach
            self.report(now_ms, self._reach_m if pulse_us < 0 else pulse_us / _US_PER_M)
