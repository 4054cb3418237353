"""What lies beneath the drivers: the real parts here, or their emulators in `emulation.py`."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from device.acquire.capture import Capture, Request
from device.config import Config
from hw.camera import open_picamera2
from hw.display import Display
from hw.faults import Fault
from hw.pins import Pins, open_lgpio
from hw.scanner import Scanner
from hw.settings import CameraSettings, LaserSettings, SpectrometerSettings

TakeSpectrum = Callable[[SpectrometerSettings], Capture]
TakePhoto = Callable[[CameraSettings, Callable[[], Any]], Capture]


class Hardware(Protocol):
    pins: Pins
    display: Display
    laser_settings: LaserSettings

    def listen_to_scanner(self, on_scan: Callable[[str], None]) -> None:
        """Raises Fault if it does not work at present."""

    def spectrometer_settings(self) -> SpectrometerSettings: ...

    def spectrum(self, request: Request, take: TakeSpectrum) -> Capture: ...

    def photo(self, request: Request, take: TakePhoto) -> Capture: ...


class RealHardware:
    def __init__(self, config: Config, folder: Path, cleanup: ExitStack) -> None:
        self._config, self._cleanup = config, cleanup
        self.pins = Pins(partial(open_lgpio, folder))
        self.display = Display(config.display)
        self.laser_settings = config.laser

    def listen_to_scanner(self, on_scan: Callable[[str], None]) -> None:
        if device := self._config.scanner.device:
            self._cleanup.enter_context(closing(Scanner(device, on_scan)))
            if not os.access(device, os.R_OK):
                raise Fault("scanner", f"{device} cannot be read")

    def spectrometer_settings(self) -> SpectrometerSettings:
        return self._config.spectrometer

    def spectrum(self, request: Request, take: TakeSpectrum) -> Capture:
        fitted = self._config.spectrometer
        return take(replace(fitted, acquisitions=request.acquisitions or fitted.acquisitions))

    def photo(self, request: Request, take: TakePhoto) -> Capture:
        return take(self._config.camera, open_picamera2)
