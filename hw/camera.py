"""One still from picamera2, with its exposure locked and verified."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hw.faults import Fault
from hw.settings import CameraSettings

_TOLERANCE = 0.05
_LINE_US = 50  # sensors round the exposure to whole lines


@dataclass(frozen=True, eq=False)
class Still:
    pixels: NDArray[np.uint8]  # (height, width), grey
    sensor: str
    exposure_us: int
    gain: float


def open_picamera2() -> Any:
    from picamera2 import Picamera2

    return Picamera2()


def photograph(settings: CameraSettings, open_camera: Callable[[], Any]) -> Still:
    """Raises Fault. Any call in here can hang, so run it in a process that can be killed."""
    try:
        camera = open_camera()
    except (ImportError, ValueError) as error:  # ValueError: built for another numpy
        raise Fault("camera_error", f"picamera2 cannot be loaded ({error})") from error
    except (RuntimeError, IndexError) as error:
        raise Fault("camera_missing") from error
    try:
        return _capture(camera, settings)
    except TimeoutError as error:
        camera.cancel_all_and_flush()
        raise Fault("camera_timeout", "no frame came") from error
    except (RuntimeError, OSError) as error:
        raise Fault("camera_error", str(error)) from error
    finally:
        camera.close()


def _capture(camera: Any, settings: CameraSettings) -> Still:
    wanted = {
        "ExposureTime": settings.exposure_us,
        "AnalogueGain": settings.gain,
        "AwbEnable": False,
        "ColourGains": settings.colour_gains,
        # Sharpening and denoising both change the fine texture that is being measured.
        "Sharpness": 0.0,
        "NoiseReductionMode": 0,
        "AfMode": 0,
        "LensPosition": settings.focus_dioptres,
    }
    controls = {name: value for name, value in wanted.items() if name in camera.camera_controls}
    # Controls given before `start` hold from the first frame. "BGR888" arrays are in R, G, B order.
    stream = {"size": settings.size, "format": "BGR888"}
    camera.configure(camera.create_still_configuration(main=stream, controls=controls))
    camera.start()
    request = camera.capture_request(wait=settings.timeout_s / 2, flush=True)
    try:
        colour, metadata = request.make_array("main"), request.get_metadata()
    finally:
        request.release()
    exposure_us, gain = metadata.get("ExposureTime", 0), metadata.get("AnalogueGain", 0.0)
    if abs(exposure_us - settings.exposure_us) > _TOLERANCE * settings.exposure_us + _LINE_US:
        raise Fault("camera_exposure", f"it used {exposure_us} µs, not {settings.exposure_us}")
    if abs(gain - settings.gain) > _TOLERANCE * settings.gain:
        raise Fault("camera_exposure", f"it used gain {gain:.3g}, not {settings.gain:g}")
    grey = np.asarray(Image.fromarray(colour).convert("L"))
    return Still(grey, str(camera.camera_properties.get("Model", "")), exposure_us, gain)
