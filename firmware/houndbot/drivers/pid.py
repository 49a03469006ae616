"""An analog photoionisation detector: ppm = (mV - offset) / sensitivity x response factor."""

from houndbot.drivers.gas import AnalogGasSensor

_CLIPPED_V = 3.1  # its output stops just under its supply


class Driver(AnalogGasSensor):
    def convert(self, volts: float) -> float | str:
        config = self.config
        if volts < 0.01:
            return "open"
        if 1000 * volts < config["lamp_off_mv"]:
            return "lamp off"
        if volts > _CLIPPED_V:
            return "clipped"
        return (1000 * volts - config["offset_mv"]) / config["mv_per_ppm"] * config["response_factor"]
