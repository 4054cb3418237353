from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from hw.camera import photograph
from hw.emulators.picamera import Picamera2StandIn
from hw.faults import Fault
from hw.settings import CameraSettings

SCENE = np.random.default_rng(0).integers(0, 256, (80, 100), np.uint8)
SETTINGS = CameraSettings(size=(100, 80), lens_settle_s=0.02)


def test_camera_module_3_gives_the_scene_sharp_and_unstretched_at_its_least_gain():
    still = photograph(SETTINGS, partial(Picamera2StandIn, SCENE, 10_000))
    np.testing.assert_array_equal(still.pixels, SCENE)
    assert (still.exposure_us, still.gain) == (9994, pytest.approx(1.1228, abs=1e-4))


def test_everything_automatic_is_locked_on_a_camera_that_can_focus():
    camera = Picamera2StandIn(SCENE, 10_000)
    photograph(SETTINGS, lambda tuning=None: camera)
    assert camera.configuration["main"]["format"] == "YUV420"
    assert camera.configuration["controls"] == {
        "ExposureTime": 10_000,
        "AnalogueGain": pytest.approx(1.1228, abs=1e-4),
        "AwbEnable": False,
        "ColourGains": (1.8, 1.6),
        "Sharpness": 0.0,
        "NoiseReductionMode": 0,
        "AfMode": 0,
        "LensPosition": 8.0,
    }


def test_a_fixed_focus_camera_with_no_tuning_file_works_too():
    class Plain(Picamera2StandIn):
        def __init__(self, tuning=None):
            super().__init__(SCENE, tuning={"algorithms": [{"rpi.contrast": {"ce_enable": 0}}]})
            del self.camera_controls["AfMode"], self.camera_controls["LensPosition"]

        def load_tuning_file(self, name):
            raise RuntimeError("Tuning file not found")

    np.testing.assert_array_equal(photograph(SETTINGS, Plain).pixels, SCENE)


@pytest.mark.parametrize(
    ("setting", "complaint"), [({"gain": 20}, "gain 16, not 20"), ({"focus_dioptres": 20}, "stops at 15")]
)
def test_a_setting_beyond_the_camera_s_reach_is_refused(setting, complaint):
    with pytest.raises(Fault, match=complaint):
        photograph(replace(SETTINGS, **setting), partial(Picamera2StandIn, SCENE))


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
        photograph(SETTINGS, lambda tuning=None: camera)
    assert (caught.value.code, calls) == (
        "camera_timeout",
        ["close", "start", "cancel_all_and_flush", "close"],
    )
