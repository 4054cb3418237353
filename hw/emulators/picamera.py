"""A stand-in for the `Picamera2` class: a fixed-focus camera that sees one grey scene."""

import os
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LINE_US = 19
_AUTOMATIC_US = 33_000


@dataclass
class _Request:
    pixels: NDArray[np.uint8]
    metadata: dict[str, float]

    def make_array(self, stream: str) -> NDArray[np.uint8]:
        return np.stack([self.pixels] * 3, axis=-1)

    def get_metadata(self) -> dict[str, float]:
        return self.metadata

    def release(self) -> None:
        self.metadata = {}


class Picamera2StandIn:
    """`scene` is what the sensor gives, lit, at `exposure_us`."""

    def __init__(self, scene: NDArray[np.uint8], exposure_us: int, fault: str | None = None) -> None:
        if fault == "camera_missing":
            raise RuntimeError("No camera number 0 found")
        self.camera_properties = {"Model": "emulated"}
        self.camera_controls = dict.fromkeys(
            ("ExposureTime", "AnalogueGain", "AwbEnable", "ColourGains", "Sharpness", "NoiseReductionMode")
        )
        self._scene, self._scene_us, self._fault = scene, exposure_us, fault
        self.configuration: dict[str, Any] = {}
        self._is_started = False

    def create_still_configuration(self, main: dict[str, Any], controls: dict[str, Any]) -> dict[str, Any]:
        return {"main": main, "controls": controls}

    def configure(self, configuration: dict[str, Any]) -> None:
        for name in configuration["controls"].keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self.configuration = configuration

    def start(self) -> None:
        self._is_started = True

    def capture_request(self, wait: float | None = None, flush: bool = False) -> _Request:
        if self._fault == "sensor_crash":
            os._exit(1)
        if self._fault == "camera_hang":  # deaf to `wait`, as a call stuck in libcamera is
            threading.Event().wait()
        if not self._is_started:
            raise TimeoutError
        controls = {} if self._fault == "camera_exposure" else self.configuration["controls"]
        exposure_us = controls.get("ExposureTime") or _AUTOMATIC_US
        width, height = (side - side % 2 for side in self.configuration["main"]["size"])
        pixels = self._scene[:height, :width]
        if not flush:
            pixels = np.zeros_like(pixels)  # a frame from before the lamp came on
        elif exposure_us != self._scene_us:
            pixels = np.minimum(pixels * (exposure_us / self._scene_us), 255).astype(np.uint8)
        used = {
            "ExposureTime": exposure_us - exposure_us % _LINE_US,
            "AnalogueGain": controls.get("AnalogueGain", 2),
        }
        return _Request(pixels, used)

    def cancel_all_and_flush(self) -> None:
        self._is_started = False

    def close(self) -> None:
        self._is_started = False
