"""The calls that the sensor process can be asked to make."""

from collections.abc import Callable
from contextlib import closing
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from hw.faults import importing
from hw.flow_sensor import FlowSensor
from hw.settings import CameraSettings, SpectrometerSettings
from hw.spectrometers.interface import Description, Scans, Spectrometer
from hw.spectrometers.table import SPECTROMETERS

if TYPE_CHECKING:
    from hw.camera import Still


class Sensors:
    """Sensors are opened for each test, so a replug needs no recovery."""

    _spectrometer: Spectrometer
    _flow_sensor: FlowSensor

    def open_spectrometer(self, settings: SpectrometerSettings) -> Description:
        with importing(settings.model):
            driver: Callable[[SpectrometerSettings], Spectrometer] = resolve_name(
                SPECTROMETERS[settings.model].driver
            )
        self._spectrometer = driver(settings)
        return self._spectrometer.description

    def arm_laser(self, power_mw: float, limit_s: float) -> float | None:
        return self._spectrometer.arm_laser(power_mw, limit_s)

    def scan(self, acquisitions: int, is_lit: bool = False) -> Scans:
        return self._spectrometer.scan(acquisitions, is_lit)

    def close_spectrometer(self) -> None:
        self._spectrometer.close()
        del self._spectrometer  # seabreeze resets an instrument when it forgets it, so let that happen now

    def photograph(self, settings: CameraSettings, open_camera: Callable[..., Any]) -> "Still":
        from hw.camera import photograph

        return photograph(settings, open_camera)

    def probe_flow_l_min(self, open_bus: Callable[[], Any]) -> float:
        with closing(FlowSensor(open_bus)) as sensor:
            return sensor.read_l_min()

    def open_flow_sensor(self, open_bus: Callable[[], Any]) -> None:
        self._flow_sensor = FlowSensor(open_bus)

    def read_flow_l_min(self) -> float:
        return self._flow_sensor.read_l_min()

    def close_flow_sensor(self) -> None:
        self._flow_sensor.close()
