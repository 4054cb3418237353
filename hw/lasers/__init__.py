"""Laser heads, and the guard through which alone they are switched on."""

from hw.lasers.cobolt import Cobolt
from hw.lasers.gpio import GpioLaser
from hw.lasers.guard import Head
from hw.pins import Pins
from hw.settings import LaserSettings


def open_head(settings: LaserSettings, pins: Pins) -> Head:
    return Cobolt(settings) if settings.model == "cobolt" else GpioLaser(pins, settings.pin)
