"""Battery voltage through a divider."""

from houndbot.drivers.sensor import Sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from houndbot.wiring import Wiring


class Driver(Sensor):
    def __init__(self, wiring: "Wiring", config: dict) -> None:
        self._input = wiring.device(config["input"])
        self._ratio = config["ratio"]

    def sample(self, now_ms: int) -> None:
        self._input.poll(now_ms)
        if self._input.value is None:
            self.fail(self._input.status)
        else:
            self.report(now_ms, self._input.value * self._ratio)
