"""The calls that the sensor process can be asked to make."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from hw.camera import Still, photograph
from hw.settings import CameraSettings, SpectrometerSettings
from hw.spectrometers.interface import Description, Scans, Spectrometer
from hw.spectrometers.table import SPECTROMETERS


class Sensors:
    """Sensors are opened for each test, so a replug needs no recovery."""

    _spectrometer: Spectrometer

    def open_spectrometer(self, settings: SpectrometerSettings) -> Description:
        opened: Spectrometer = resolve_name(SPECTROMETERS[settings.model].driver)(settings)
        self._spectrometer = opened
        return opened.description

    def scan(self, acquisitions: int) -> Scans:
        return self._spectrometer.scan(acquisitions)

    def close_spectrometer(self) -> None:
        self._spectrometer.close()

    def photograph(self, settings: CameraSettings, open_camera: Callable[[], Any]) -> Still:
        return photograph(settings, open_camera)
