"""One still from picamera2, with its exposure locked and verified."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hw.faults import Fault
from hw.settings import CameraSettings
from hw.trace import note

_TOLERANCE = 0.05
_LINE_US = 50  # sensors round the exposure to whole lines
_LENS_TOLERANCE_DIOPTRES = 0.1


@dataclass(frozen=True, eq=False)
class Still:
    rows: NDArray[np.uint8]  # grey, with the camera's padding, since cutting that off would copy the photo
    width: int
    sensor: str
    exposure_us: int
    gain: float

    @property
    def pixels(self) -> NDArray[np.uint8]:
        return self.rows[:, : self.width]


def open_picamera2(tuning: Any = None) -> Any:
    from picamera2 import Picamera2

    return Picamera2(tuning=tuning)


def photograph(settings: CameraSettings, open_camera: Callable[..., Any]) -> Still:
    """Raises Fault. Any call in here can hang, so run it in a process that can be killed."""
    try:
        camera = open_camera(tuning=_fixed_tone_curve(open_camera))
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


def _fixed_tone_curve(open_camera: Callable[..., Any]) -> Any:
    """The sensor's own tuning, without the contrast that adapts to each photo. No control turns that off."""
    # libcamera reads a tuning as it starts, and it stops only when the last camera is closed.
    with closing(open_camera()) as camera:
        try:
            tuning = camera.load_tuning_file(f"{camera.camera_properties.get('Model')}.json")
            camera.find_tuning_algo(tuning, "rpi.contrast")["ce_enable"] = 0
        except (RuntimeError, KeyError, StopIteration):
            return None  # not a Raspberry Pi's camera, so it has no such step
    return tuning


def _within_limits(camera: Any, control: str, value: float) -> float:
    low, high, _ = camera.camera_controls.get(control) or (value, value, None)
    return float(min(max(value, low), high))


def _frame_in_focus(camera: Any, settings: CameraSettings) -> Any:
    """With a fixed exposure, libcamera delivers frames while the lens is still moving."""
    deadline = time.monotonic() + settings.timeout_s / 2
    if "LensPosition" in camera.camera_controls:
        wanted = _within_limits(camera, "LensPosition", settings.focus_dioptres)
        if abs(wanted - settings.focus_dioptres) > _LENS_TOLERANCE_DIOPTRES:
            raise Fault("camera_error", f"its lens stops at {wanted:g} dioptres; lower camera.focus_dioptres")
        while True:
            request = camera.capture_request(wait=settings.timeout_s / 2)
            position = request.get_metadata().get("LensPosition", wanted)
            request.release()
            if abs(position - wanted) <= _LENS_TOLERANCE_DIOPTRES:
                break
            if time.monotonic() > deadline:
                raise Fault("camera_error", f"its lens stayed at {position:.3g} dioptres, not {wanted:g}")
        time.sleep(settings.lens_settle_s)
    return camera.capture_request(wait=settings.timeout_s / 2, flush=True)


def _capture(camera: Any, settings: CameraSettings) -> Still:
    # A still's Y plane is its grey, from 0 to 255. The frame takes half the memory of an RGB one.
    camera.configure(camera.create_still_configuration(main={"size": settings.size, "format": "YUV420"}))
    # The limits depend on the sensor mode that `configure` chose. Camera Module 3 has no gain below 1.12.
    wanted_gain = max(settings.gain, _within_limits(camera, "AnalogueGain", settings.gain))
    wanted = {
        "ExposureTime": settings.exposure_us,
        "AnalogueGain": wanted_gain,
        "AwbEnable": False,
        "ColourGains": settings.colour_gains,
        # Sharpening and denoising both change the fine texture that is being measured.
        "Sharpness": 0.0,
        "NoiseReductionMode": 0,
        "AfMode": 0,
        "LensPosition": settings.focus_dioptres,
    }
    # Controls given before `start` hold from the first frame.
    camera.set_controls({name: value for name, value in wanted.items() if name in camera.camera_controls})
    camera.start()
    request = _frame_in_focus(camera, settings)
    try:
        planes, metadata = request.make_array("main"), request.get_metadata()
    finally:
        request.release()
    note("camera", wanted, {name: metadata.get(name) for name in wanted})
    note("camera", "limits", {name: camera.camera_controls.get(name) for name in wanted})
    exposure_us, gain = metadata.get("ExposureTime", 0), metadata.get("AnalogueGain", 0.0)
    if abs(exposure_us - settings.exposure_us) > _TOLERANCE * settings.exposure_us + _LINE_US:
        raise Fault("camera_exposure", f"it used {exposure_us} µs, not {settings.exposure_us}")
    if abs(gain - wanted_gain) > _TOLERANCE * wanted_gain:
        raise Fault("camera_exposure", f"it used gain {gain:.3g}, not {wanted_gain:.3g}")
    width, height = camera.camera_configuration()["main"]["size"]  # libcamera may have adjusted it
    return Still(planes[:height], width, str(camera.camera_properties.get("Model", "")), exposure_us, gain)
