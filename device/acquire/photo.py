"""Taking a photo of the filter, under the lamp."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from device.acquire.capture import Capture, Request
from device.acquire.flat_field import flatten
from device.acquire.hardware import Hardware, OpenCamera
from device.acquire.parts import Part
from device.acquire.trained import require_instrument
from hw.camera import Still
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.sensors import Sensors
from hw.settings import CameraSettings
from models.records.quality import Instrument
from models.records.samples import Photo
from models.records.stored import CaptureDetails

_EXPECTED_S = 2.0


@dataclass(frozen=True)
class PhotoSensor:
    hardware: Hardware
    process: SensorProcess
    lamp_pin: int

    def parts(self) -> list[Part]:
        return [
            Part("lamp", "filter", self.light_off),
            Part("camera", "filter", probe=lambda: self._photograph(*self.hardware.camera(), lambda: None)),
        ]

    def light_off(self) -> None:
        self.hardware.pins.output(self.lamp_pin).off()

    def capture(self, request: Request) -> Capture:
        self.hardware.pins.output(self.lamp_pin).on()
        try:
            return self.hardware.photo(request, self._take)
        finally:
            self.light_off()

    def _photograph(
        self, settings: CameraSettings, open_camera: OpenCamera, waiting: Callable[[], None]
    ) -> Still:
        photograph = partial(Sensors.photograph, settings=settings, open_camera=open_camera)
        return self.process.call(photograph, settings.timeout_s, "camera_timeout", waiting)

    def _take(self, request: Request, settings: CameraSettings, open_camera: OpenCamera) -> Capture:
        request.tracker.stage(0.0, 1.0, _EXPECTED_S)
        still = self._photograph(settings, open_camera, request.tracker.waiting)
        require_instrument(request.trained, still.sensor)
        height, width = still.pixels.shape
        instrument = Instrument(model=still.sensor, aspect=round(width / height, 2))
        calibration = request.calibration
        if calibration and calibration.instrument != instrument:
            raise Fault("calibration_mismatch", "it was made with another camera or shape of frame")
        flat_field = (calibration and calibration.flat_field) or None
        details = CaptureDetails(
            instrument=instrument, exposure_us=still.exposure_us, gain=still.gain, flat_field=flat_field
        )
        pixels = flatten(still.pixels, flat_field) if flat_field else still.pixels
        return Capture(Photo(pixels, request.flow_l_min), details)
