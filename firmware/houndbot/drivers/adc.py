"""An input of the board's own ADC."""

from houndbot.drivers.sensor import Sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from houndbot.wiring import Wiring

_SAMPLES = 8


class Driver(Sensor):
    def __init__(self, wiring: "Wiring", config: dict) -> None:
        machine = wiring.machine
        self._adc = machine.ADC(machine.Pin(config["pin"]))
        self._lowest_v, self._highest_v = config["span_v"]
        self._calibrated = hasattr(self._adc, "read_uv")  # the ESP32 family
        if self._calibrated:
            self._adc.atten(machine.ADC.ATTN_11DB)

    def sample(self, now_ms: int) -> None:
        read, scale = (self._adc.read_uv, 1e-6) if self._calibrated else (self._adc.read_u16, 3.3 / 65535)
        volts = sum(read() for _ in range(_SAMPLES)) * scale / _SAMPLES
        if self._lowest_v <= volts <= self._highest_v:
            self.report(now_ms, volts)
        else:
            self.fail("clipped")
