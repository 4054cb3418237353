"""A laser module whose enable input is wired to a GPIO pin."""

from hw.pins import Pins
from hw.settings import LaserSettings


class GpioLaser:
    def __init__(self, settings: LaserSettings, pins: Pins) -> None:
        self._pins, self._number = pins, settings.pin

    def arm(self, power_mw: float) -> None:
        """Its power is fixed."""

    def start(self) -> None:
        self._pins.output(self._number).on()

    def stop(self) -> None:
        self._pins.output(self._number).off()

    def power_mw(self) -> None:
        """It has no power monitor; weak light is left to the sample's checks."""
