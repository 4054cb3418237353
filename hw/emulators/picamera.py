"""A stand-in for the `Picamera2` class: a Camera Module 3 that sees one grey scene."""

import os
import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LINE_US = 19
_AUTOMATIC_US = 33_000
_GAINS = (1.1228070259094238, 16.0)  # the IMX708's
_LENS_STEP_DIOPTRES = 2.0  # in each frame
_LENS_SETTLE_S = 0.01
_ROW_ALIGNMENT = 64  # bytes


@dataclass
class _Request:
    pixels: NDArray[np.uint8]
    metadata: dict[str, float]

    def make_array(self, stream: str) -> NDArray[np.uint8]:
        """As YUV420: the grey, and then half as many rows of colour. Each row keeps its padding."""
        height, width = self.pixels.shape
        return np.pad(self.pixels, ((0, height // 2), (0, -width % _ROW_ALIGNMENT)), constant_values=128)

    def get_metadata(self) -> dict[str, float]:
        return self.metadata

    def release(self) -> None:
        self.metadata = {}


class Picamera2StandIn:
    """`scene` is what the sensor gives, lit, at `exposure_us`: in focus, and with a fixed tone curve."""

    def __init__(
        self,
        scene: NDArray[np.uint8],
        exposure_us: int = 10_000,
        fault: str | None = None,
        tuning: Any = None,
    ) -> None:
        if fault in ("camera_missing", "no_camera"):
            raise RuntimeError("No camera number 0 found")
        self.camera_properties = {"Model": "emulated"}
        self.camera_controls: dict[str, tuple[float, float, float] | None] = dict.fromkeys(
            ("ExposureTime", "AwbEnable", "ColourGains", "Sharpness", "NoiseReductionMode", "AfMode")
        )
        # The true limits of the gain are known only once a sensor mode has been chosen.
        self.camera_controls |= {"AnalogueGain": (1.0, 16.0, 1.0), "LensPosition": (0.0, 15.0, 1.0)}
        self._scene, self._scene_us, self._fault = scene, exposure_us, fault
        self._stretches = self.find_tuning_algo(tuning or self.load_tuning_file(""), "rpi.contrast")[
            "ce_enable"
        ]
        self._lens_dioptres, self._lens_moved_at = 1.0, 0.0
        self.configuration: Any = None
        self._is_started = False

    @staticmethod
    def load_tuning_file(name: str) -> Any:
        return {"version": 2.0, "algorithms": [{"rpi.contrast": {"ce_enable": 1}}]}

    @staticmethod
    def find_tuning_algo(tuning: Any, name: str) -> Any:
        return next(algorithm[name] for algorithm in tuning["algorithms"] if name in algorithm)

    def create_still_configuration(self, main: Any, controls: Any = None) -> Any:
        return {"main": main, "controls": controls or {}}

    def configure(self, configuration: Any) -> None:
        self.camera_controls["AnalogueGain"] = (*_GAINS, 1.0)
        self.configuration = configuration
        configuration["main"]["size"] = tuple(side - side % 2 for side in configuration["main"]["size"])
        self.set_controls(configuration["controls"])

    def camera_configuration(self) -> Any:
        return self.configuration

    def set_controls(self, controls: Any) -> None:
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self.configuration["controls"] |= controls

    def start(self) -> None:
        self._is_started = True

    def capture_request(self, wait: float | None = None, flush: bool = False) -> _Request:
        if self._fault == "sensor_crash":
            os._exit(1)
        if self._fault == "camera_hang":  # deaf to `wait`, as a call stuck in libcamera is
            threading.Event().wait()
        if not self._is_started:
            raise TimeoutError
        controls = self.configuration["controls"]
        exposure_us = (self._fault != "camera_exposure" and controls.get("ExposureTime")) or _AUTOMATIC_US
        width, height = self.configuration["main"]["size"]
        pixels = self._scene[:height, :width]
        if not flush:
            pixels = np.zeros((2, 2), np.uint8)  # a frame from before the lamp came on
        elif exposure_us != self._scene_us:
            pixels = np.minimum(pixels * (exposure_us / self._scene_us), 255).astype(np.uint8)
        if self._stretches:  # adaptive contrast
            pixels = np.clip((pixels - np.percentile(pixels, 1)) * 1.3, 0, 255).astype(np.uint8)
        used = {
            "ExposureTime": exposure_us - exposure_us % _LINE_US,
            "AnalogueGain": float(np.clip(controls.get("AnalogueGain", 2), *_GAINS)),
        }
        if limits := self.camera_controls.get("LensPosition"):
            if self._move_lens(float(np.clip(controls.get("LensPosition", 1.0), *limits[:2]))):
                pixels = pixels // 2 + np.roll(pixels, 1, axis=1) // 2
            used["LensPosition"] = self._lens_dioptres
        return _Request(pixels, used)

    def _move_lens(self, target_dioptres: float) -> bool:
        """Whether the frame is blurred. With a fixed exposure, libcamera drops no frames while the lens moves."""
        if self._lens_dioptres != target_dioptres:
            reach = (self._lens_dioptres - _LENS_STEP_DIOPTRES, self._lens_dioptres + _LENS_STEP_DIOPTRES)
            self._lens_dioptres, self._lens_moved_at = (
                float(np.clip(target_dioptres, *reach)),
                time.monotonic(),
            )
        return time.monotonic() < self._lens_moved_at + _LENS_SETTLE_S

    def cancel_all_and_flush(self) -> None:
        self._is_started = False

    def close(self) -> None:
        self._is_started = False
