"""Every laser that can be driven, by its name in the configuration. Imports no driver."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LaserModel:
    driver: str  # a `Head` class, as `pkgutil.resolve_name` takes it
    emulator: str  # a `LaserEmulator` class
    is_serial: bool  # it answers on `laser.port`; otherwise `laser.pin` switches it


LASERS = {
    "cobolt": LaserModel("hw.lasers.cobolt:Cobolt", "hw.emulators.cobolt:CoboltEmulator", is_serial=True),
    "gpio": LaserModel("hw.lasers.gpio:GpioLaser", "hw.emulators.panel:GpioLaserEmulator", is_serial=False),
}
