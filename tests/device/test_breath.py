import threading
from dataclasses import replace

import numpy as np
import pytest

from device.acquire import open_instruments
from device.acquire.breath import judge_breath, target_band
from device.config import load_config
from hw.emulators.flow_sensor import _crc
from hw.faults import Fault
from hw.settings import FlowSensorSettings

BAND = (27.0, 33.0)


def readings(*stages):
    return [(flow, 0.025) for flow, seconds in stages for _ in range(round(seconds * 40))]


def test_volume_is_the_integral_of_flow():
    flows = 40 * np.sin(np.pi * (np.arange(120) + 0.5) / 120)
    breath = judge_breath([(0, 1), *((flow, 0.025) for flow in flows), (0, 1)], BAND, 3)
    assert breath.volume_l == pytest.approx(40 * 2 / np.pi * 3 / 60, abs=0.01)
    assert breath.flow_l_min == pytest.approx(np.median(flows[flows >= 3]), abs=0.6)


@pytest.mark.parametrize(
    ("stages", "problem"),
    [
        ([(0, 2), (10, 0.1), (30, 3), (10, 0.1), (0, 0.3)], None),
        ([(1, 10)], "breath_none"),
        ([(30, 2)], "breath_short"),
        ([(26, 3)], "breath_weak"),
        ([(34, 3)], "breath_strong"),
        ([(15, 1), (30, 1), (45, 1)], "breath_unsteady"),
        ([(30, 3), (90, 2)], "breath_unsteady"),
    ],
)
def test_a_poor_breath_is_named(stages, problem):
    assert judge_breath(readings(*stages), BAND, 3).problem == problem


def test_the_band_stays_inside_what_the_model_accepts():
    assert target_band(30, None) == pytest.approx(BAND)
    low, high = target_band(30, (40, 50))
    assert 0.95 * 40 < low < 40 < 50 < high < 1.05 * 50


def test_the_emulator_s_checksum_is_that_of_sensirion_s_data_sheets():
    assert _crc(b"\xbe\xef") == 0x92


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    config = replace(load_config(emulate=True), flow_sensor=FlowSensorSettings("sensirion"))
    with open_instruments(config, tmp_path_factory.mktemp("state")) as rig:
        yield rig


def test_a_breath_is_followed_live_through_the_maker_s_driver(rig):
    shown = []
    breath = rig.measure_breath(BAND, 2, lambda *reading: shown.append(reading))
    assert (breath.problem, breath.flow_l_min) == (None, pytest.approx(30, abs=1))
    assert breath.volume_l == pytest.approx(1.0, abs=0.15)
    assert shown[-1][0] == 0 < shown[-1][1]
    assert max(shown)[0] == pytest.approx(30, abs=1)


def test_a_fault_strikes_one_breath(rig):
    rig.emulation.inject("weak_breath")
    assert rig.measure_breath(BAND, 1.5, lambda *_: None).problem == "breath_weak"
    rig.emulation.inject("flow_unplug")
    with pytest.raises(Fault, match="No flow sensor"):
        rig.measure_breath(BAND, 0.5, lambda *_: None)
    cancel = threading.Event()
    with pytest.raises(Fault, match="cancelled"):
        rig.measure_breath(BAND, 60, lambda *_: cancel.set(), cancel)
    assert rig.check_parts() == ()


def test_a_flow_that_never_stops_is_no_breath(rig, monkeypatch):
    stuck = rig.emulation.flow_bus((30, 3600))
    monkeypatch.setattr(rig.emulation, "flow_bus", lambda _: stuck)
    monkeypatch.setattr("device.acquire.flow._OVERRUN_S", 0.2)
    with pytest.raises(Fault, match="did not stop"):
        rig.measure_breath(BAND, 0.5, lambda *_: None)


def test_a_missing_sensor_is_reported_until_it_is_back(rig):
    rig.emulation.inject("no_flow_sensor")
    assert [(each.part, each.assay) for each in rig.check_parts()] == [("flow sensor", "filter")]
    rig.emulation.inject("none")
    assert rig.check_parts() == ()
