from contextlib import closing

import pytest

from hw.emulators.beam import Beam
from hw.emulators.panel import open_mock_pins
from hw.pins import Pins


@pytest.fixture
def laser_log(tmp_path):
    return tmp_path / "laser.log"


@pytest.fixture
def beam(laser_log):
    with closing(Beam(laser_log)) as beam:
        yield beam


@pytest.fixture
def pins():
    with closing(Pins(open_mock_pins)) as pins:
        yield pins
