"""A DRV8833 in slow decay, whose speed follows the duty more closely; nSLEEP is the enable pin."""

from houndbot.drivers.drive import DifferentialDrive


class Driver(DifferentialDrive):
    def bridge(self, pins: list) -> tuple:
        return self.pwm(pins[0]), self.pwm(pins[1])

    def set_duty(self, bridge: tuple, duty: int) -> None:
        bridge[0].duty_u16(65535 + min(duty, 0))
        bridge[1].duty_u16(65535 - max(duty, 0))
