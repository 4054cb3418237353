from functools import partial

import numpy as np
import pytest

from hw.camera import photograph
from hw.emulators.picamera import Picamera2StandIn
from hw.faults import Fault
from hw.settings import CameraSettings

SCENE = np.random.default_rng(0).integers(0, 256, (80, 100), np.uint8)
SETTINGS = CameraSettings(size=(100, 80))


def test_a_fixed_focus_camera_gives_the_scene_at_the_exposure_asked_for():
    still = photograph(SETTINGS, partial(Picamera2StandIn, SCENE, 10_000))
    np.testing.assert_array_equal(still.pixels, SCENE)
    assert (still.exposure_us, still.gain) == (9994, 1.0)


def test_everything_automatic_is_locked_on_a_camera_that_can_focus():
    camera = Picamera2StandIn(SCENE, 10_000)
    camera.camera_controls |= {"AfMode": None, "LensPosition": None}
    photograph(SETTINGS, lambda: camera)
    assert camera.configuration["main"]["format"] == "BGR888"
    assert camera.configuration["controls"] == {
        "ExposureTime": 10_000,
        "AnalogueGain": 1.0,
        "AwbEnable": False,
        "ColourGains": (1.8, 1.6),
        "Sharpness": 0.0,
        "NoiseReductionMode": 0,
        "AfMode": 0,
        "LensPosition": 8.0,
    }


@pytest.mark.parametrize("fault", ["camera_missing", "camera_exposure"])
def test_faults_are_coded(fault):
    with pytest.raises(Fault) as caught:
        photograph(SETTINGS, partial(Picamera2StandIn, SCENE, 10_000, fault))
    assert caught.value.code == fault


def test_a_frame_that_times_out_is_flushed_before_closing():
    camera, calls = Picamera2StandIn(SCENE, 10_000), []
    for name in ("start", "cancel_all_and_flush", "close"):
        setattr(camera, name, partial(calls.append, name))
    with pytest.raises(Fault) as caught:
        photograph(SETTINGS, lambda: camera)
    assert (caught.value.code, calls) == ("camera_timeout", ["start", "cancel_all_and_flush", "close"])
