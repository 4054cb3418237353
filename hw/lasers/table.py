"""Every laser that can be driven, by its name in the configuration. Imports no driver."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LaserModel:
    driver: str  # a `Head` class, as `pkgutil.resolve_name` takes it
    emulator: str | None  # a `LaserEmulator` class; None if the laser is part of a spectrometer
    uses_port: bool = False
    uses_pin: bool = False  # its only input, so its power cannot be set


LASERS = {
    "cobolt": LaserModel("hw.lasers.cobolt:Cobolt", "hw.emulators.cobolt:CoboltEmulator", uses_port=True),
    "gpio": LaserModel("hw.lasers.gpio:GpioLaser", "hw.emulators.panel:GpioLaserEmulator", uses_pin=True),
    "wasatch": LaserModel("hw.lasers.wasatch:WasatchLaser", None),
}
