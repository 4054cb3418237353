"""Taking a photo of the filter, under the lamp."""

from collections.abc import Callable, Mapping
from typing import Any

from device.acquire.capture import Capture, Job
from device.acquire.flat_field import flatten
from hw.camera import Still
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.settings import CameraSettings
from models.records.samples import Photo

_EXPECTED_S = 2.0


def capture_photo(
    sensors: SensorProcess,
    settings: CameraSettings,
    open_camera: Callable[[], Any],
    calibration: Mapping[str, Any] | None,
    job: Job,
) -> Capture:
    """The lamp must already be on."""
    job.stage(0.0, 1.0, _EXPECTED_S)
    still: Still = sensors.call(
        "photograph",
        settings,
        open_camera,
        timeout_s=settings.timeout_s,
        late="camera_timeout",
        waiting=job.waiting,
    )
    height, width = still.pixels.shape
    instrument = {"model": still.sensor, "aspect": round(width / height, 2)}
    if calibration and calibration["instrument"] != instrument:
        raise Fault("calibration_mismatch", "it was made with another camera or shape of frame")
    flat_field = calibration["flat_field"] if calibration else None
    details = {
        "instrument": instrument,
        "exposure_us": still.exposure_us,
        "gain": still.gain,
        "flat_field": flat_field,
    }
    return Capture(Photo(flatten(still.pixels, flat_field) if flat_field else still.pixels), details)
