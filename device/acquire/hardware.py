"""What lies beneath the drivers: the real parts here, or their emulators in `emulation.py`."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from device.acquire.capture import Capture, Request
from device.config import Config
from hw import usb_bus
from hw.camera import open_picamera2
from hw.display import Display
from hw.faults import Fault
from hw.flow_sensor import open_i2c
from hw.pins import Pins, open_lgpio
from hw.scanner import Scanner
from hw.settings import CameraSettings, LaserSettings, SpectrometerSettings
from hw.spectrometers.table import SPECTROMETERS

OpenCamera = Callable[..., Any]
TakeSpectrum = Callable[[Request, SpectrometerSettings], Capture]
TakePhoto = Callable[[Request, CameraSettings, OpenCamera], Capture]


class Hardware(Protocol):
    pins: Pins
    display: Display
    laser_settings: LaserSettings
    child_setup: tuple[Callable[[], object], ...]  # what each new sensor process does first

    def listen_to_scanner(self, on_scan: Callable[[str], None]) -> None: ...

    def require_scanner(self) -> None:
        """Raises Fault if one is configured and cannot be read."""

    def spectrometer_is_plugged_in(self) -> bool: ...

    def spectrometer_settings(self) -> SpectrometerSettings: ...

    def camera(self) -> tuple[CameraSettings, OpenCamera]: ...

    def flow_bus(self, breath: tuple[float, float] | None) -> Callable[[], Any]:
        """`breath` is the flow and the seconds that the subject is asked for."""

    def spectrum(self, request: Request, take: TakeSpectrum) -> Capture: ...

    def photo(self, request: Request, take: TakePhoto) -> Capture: ...


class RealHardware:
    def __init__(self, config: Config, folder: Path, cleanup: ExitStack) -> None:
        self._config, self._cleanup = config, cleanup
        os.environ.setdefault("LG_WD", str(folder))  # the display may import lgpio before the pins do
        self.pins = Pins(partial(open_lgpio, folder))
        self.display = Display(config.display)
        self.laser_settings = config.fitted_laser
        self.child_setup: tuple[Callable[[], object], ...] = ()

    def listen_to_scanner(self, on_scan: Callable[[str], None]) -> None:
        if device := self._config.scanner.device:
            self._cleanup.enter_context(closing(Scanner(device, on_scan)))

    def require_scanner(self) -> None:
        if (device := self._config.scanner.device) and not os.access(device, os.R_OK):
            raise Fault("scanner", f"{device} cannot be read")

    def spectrometer_is_plugged_in(self) -> bool:
        settings = self._config.spectrometer
        if vendors := SPECTROMETERS[settings.model].usb_vendors:
            return any(vendor in vendors for vendor, _ in usb_bus.plugged_in())
        return os.access(settings.port, os.F_OK)

    def spectrometer_settings(self) -> SpectrometerSettings:
        return self._config.spectrometer

    def camera(self) -> tuple[CameraSettings, OpenCamera]:
        return self._config.camera, open_picamera2

    def flow_bus(self, breath: tuple[float, float] | None) -> Callable[[], Any]:
        return partial(open_i2c, self._config.flow_sensor.device)

    def spectrum(self, request: Request, take: TakeSpectrum) -> Capture:
        return take(request, request.config.spectrometer)

    def photo(self, request: Request, take: TakePhoto) -> Capture:
        return take(request, request.config.camera, open_picamera2)
