import subprocess
import sys

import psutil

from tests.device.running import wait_for

HUNG_PARENT = """
from functools import partial
import numpy as np
from hw.emulators.picamera import Picamera2StandIn
from hw.isolation import SensorProcess
from hw.sensors import Sensors
from hw.settings import CameraSettings

sensors = SensorProcess()
for fault in (None, "camera_hang"):
    camera = partial(Picamera2StandIn, np.zeros((64, 64), np.uint8), 10_000, fault)
    waiting = lambda: fault and print("hung", flush=True)
    photograph = partial(Sensors.photograph, settings=CameraSettings(lens_settle_s=0), open_camera=camera)
    sensors.call(photograph, 600, "camera_timeout", waiting)
"""


def test_the_child_stays_small_and_dies_with_its_parent_even_when_hung():
    with subprocess.Popen([sys.executable, "-c", HUNG_PARENT], stdout=subprocess.PIPE) as parent:
        try:
            assert parent.stdout.readline() == b"hung\n"
            (child,) = psutil.Process(parent.pid).children(recursive=True)
            libraries = " ".join(mapped.path for mapped in child.memory_maps())
        finally:
            parent.kill()
    assert "/numpy/" in libraries
    assert "/onnxruntime/" not in libraries
    assert "/scipy/" not in libraries

    def is_dead():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(is_dead, "the child to die")
