import json
from dataclasses import replace

import numpy as np
import pytest

from device.acquire import open_instruments
from device.config import ControlSettings, load_config
from device.errors import DeviceError
from device.quality import measure
from device.quality.blank import read_blank
from device.quality.controls import control_status
from device.quality.references import BlankFilter, ShiftStandard
from device.quality.runs import Failure
from device.quality.standards import BANDS_CM1, match_standard
from device.requests import Calibrate, RunControl
from device.store import Store
from hw.faults import Fault
from models.demo import demo_samples
from models.errors import InputError
from models.io.readers import read_entries
from models.records.samples import Photo, Spectrum
from tests.device.stored import log_json

STANDARDS = {
    "bwtek_txt/PST10_iR532_Probe_100_3000msx7.txt": "polystyrene",
    "horiba_txt/PST10_iR785_OP01_8000msx8.txt": "polystyrene",
    "horiba_txt/Pol_HLR633_Z010_100_15sx5.txt": "polystyrene",
    "horiba_txt/polystyrene.txt": "polystyrene",
    "renishaw_txt/PST_Reflex532_Z050_010_10000msx2.txt": "polystyrene",
    "wasatch_csv/polystyrene.csv": "polystyrene",
    "witec_txt/PST_WiICV532_Z050OP02_075_800msx10.txt": "polystyrene",
    "renishaw_txt/paracetamol.txt": "paracetamol",
    "wasatch_csv/acetaminophen.csv": "paracetamol",
    "wasatch_csv/cyclohexane.csv": "cyclohexane",
}
OTHERS = [
    "bwtek_txt/Ne_785nm_x20_50ms.txt",
    "horiba_txt/Si_HLR633_Z010_100_40sx5.txt",
    "horiba_txt/neon_new2_Z010.txt",
    "jcamp/tannic_acid.jdx",
    "renishaw_txt/nCal_Qontor785_z005H12_100_1x3s.txt",
    "wasatch_csv/Silicon.csv",
]
TALLEST_CM1 = {"polystyrene": 1001.4, "paracetamol": 857.9, "cyclohexane": 801.3}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with open_instruments(load_config(emulate=True), tmp_path_factory.mktemp("state")) as rig:
        yield rig


@pytest.fixture
def hold(monkeypatch):
    """Puts something else in the holder for calibrations and controls."""

    def hold(sample):
        monkeypatch.setattr(ShiftStandard, "emulated", lambda _: sample)
        monkeypatch.setattr(BlankFilter, "emulated", lambda _: sample)

    return hold


def first_sample(path):
    return read_entries(path)[0].load()


class Device:
    def __init__(self, store, rig):
        self.store, self.rig = store, rig

    def calibrate(self, assay="spectrum", fault=None, **options):
        self.rig.emulation.inject(fault or "none")
        return measure.calibrate(self.store, self.rig, Calibrate(assay, "N1", **options))

    def control(self, assay="spectrum", fault=None):
        self.rig.emulation.inject(fault or "none")
        return measure.run_control(self.store, self.rig, RunControl(assay, "N1"))

    def status(self):
        return control_status(self.store, self.rig.config, "spectrum")


@pytest.fixture
def device(state, rig):
    with Store(state) as store:
        yield Device(store, rig)


def lit_unevenly(photo, slope=0.35):
    light = 1 - slope * np.linspace(0, 1, photo.pixels.shape[1])
    return Photo((photo.pixels * light).round().astype(np.uint8))


@pytest.mark.parametrize(("name", "substance"), STANDARDS.items())
def test_a_real_standard_mends_a_wrong_axis_and_passes_for_no_other(real_data, name, substance):
    real = first_sample(real_data / "instruments" / name)
    skewed = replace(real, shift_cm1=real.shift_cm1 * 1.005 - 17)
    offset, slope = match_standard(skewed, substance).correction
    mended = skewed.shift_cm1 * (1 + slope) + offset
    # Judged apart from the peak finder: by the highest pixel near the strongest band.
    near = np.abs(mended - TALLEST_CM1[substance]) < 15
    highest_cm1 = mended[near][real.counts[0, near].argmax()]
    assert highest_cm1 == pytest.approx(TALLEST_CM1[substance], abs=0.8 + np.diff(mended[near]).mean() / 2)
    for other in BANDS_CM1.keys() - {substance}:
        with pytest.raises(Failure, match=f"looks like {substance}, not {other}"):
            match_standard(real, other)


def test_other_real_substances_and_subjects_samples_are_refused(real_data):
    samples = [first_sample(real_data / "instruments" / name) for name in OTHERS]
    # Bacteria come closest: their phenylalanine has polystyrene's ring bands.
    samples += [entry.load() for entry in read_entries(real_data / "cohorts/marine_bacteria.csv")]
    samples += [entry.load() for entry in read_entries(real_data / "cohorts/sers_proteins.csv")[::6]]
    for sample in samples:
        with pytest.raises(Failure, match=r"were not found|too few bands"):
            match_standard(sample, "polystyrene")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"counts": np.zeros((1, 1024))}, "not found"),
        ({"counts": np.random.default_rng(0).normal(size=(1, 1024))}, "not found"),
        ({"counts": np.full((1, 1024), np.nan)}, "gaps"),
        ({"shift_cm1": np.linspace(2000, 3000, 1024)}, "too few bands"),
        ({"shift_cm1": np.linspace(300, 1850, 1024)}, "not found"),
        ({"saturated": True}, "saturated"),
    ],
)
def test_junk_is_no_standard(change, complaint):
    with pytest.raises(Failure, match=complaint):
        match_standard(replace(ShiftStandard(ControlSettings()).emulated(), **change), "polystyrene")


def test_a_drifted_laser_fails_its_control_until_it_is_calibrated(device, rig):
    assert "8.0 cm⁻¹ off" in device.control(fault="axis_drift").message
    calibration = device.calibrate(fault="axis_drift")
    assert device.control(fault="axis_drift").passed
    sample = Spectrum(np.linspace(400, 1800, 300), np.random.default_rng(0).uniform(size=(1, 300)))
    rig.emulation.inject("axis_drift")
    capture = rig.capture("spectrum", calibration=calibration, emulated_sample=sample)
    np.testing.assert_allclose(capture.sample.shift_cm1, sample.shift_cm1, atol=0.1)


@pytest.mark.parametrize("calibrated", [False, True])
def test_lost_light_fails_a_control_and_only_a_supervisor_makes_it_the_reference(device, calibrated):
    assert not calibrated or device.calibrate().passed
    assert not device.control(fault="dim").passed
    assert "1% of that at calibration" in device.status().run.message
    far = device.calibrate(fault="dim")
    assert (far.passed, far.cause) == (False, "far_signal")
    assert device.control().passed
    with pytest.raises(InputError, match="needs a supervisor"):
        device.calibrate(fault="dim", supervisor="n1")
    assert device.calibrate(fault="dim", supervisor="N2").passed
    assert device.control(fault="dim").passed


def test_a_moved_axis_or_another_standard_needs_a_supervisor(device, hold):
    assert device.calibrate().passed
    assert device.calibrate(substance="cyclohexane").cause == "far_setup"
    assert device.calibrate(substance="cyclohexane", supervisor="N2").passed
    assert not device.control(fault="dim").passed  # the signal is still judged, against the earlier one
    assert device.calibrate(supervisor="N2").passed
    standard = ShiftStandard(ControlSettings()).emulated()
    hold(replace(standard, shift_cm1=standard.shift_cm1 + 15))
    assert "moved 15 cm⁻¹" in device.calibrate().message


def test_where_controls_are_required_none_runs_before_a_calibration(device, monkeypatch):
    monkeypatch.setattr(device.rig, "config", replace(device.rig.config, controls=ControlSettings()))
    with pytest.raises(DeviceError, match="Not calibrated"):
        device.control()


def test_a_control_that_ends_in_a_fault_locks_unless_the_operator_caused_it(device):
    with pytest.raises(Fault, match="Lid is open"):
        device.control(fault="lid_open")
    assert not device.status().locked
    with pytest.raises(Fault) as caught:
        device.control(fault="laser_weak")
    assert (device.status().code, device.status().run.message) == ("control_failed", str(caught.value))


def test_the_wrong_real_substance_in_the_holder_is_refused(device, hold, real_data):
    assert device.calibrate().passed
    hold(first_sample(real_data / "instruments/wasatch_csv/cyclohexane.csv"))
    wrong = device.calibrate(substance="paracetamol", supervisor="N2")
    assert not (wrong.passed or wrong.shift_correction)
    assert not device.control().passed
    assert device.calibrate(substance="cyclohexane", supervisor="N2").passed


def test_another_instrument_s_calibration_is_not_applied(device):
    details = device.calibrate().to_json()
    details["instrument"]["serial"] = "QEP00001"
    log_json(device.store, "calibration", details)
    with pytest.raises(Fault) as caught:
        device.control()
    assert caught.value.code == "calibration_mismatch"
    assert device.calibrate().cause == "far_setup"


def test_the_flat_field_evens_out_the_lamp(device, rig, hold):
    uneven = lit_unevenly(BlankFilter(ControlSettings()).emulated())
    hold(uneven)
    assert "Calibrate" in device.control("filter").message
    calibration = device.calibrate("filter")
    assert device.control("filter").passed
    row = rig.capture("filter", calibration=calibration, emulated_sample=uneven).sample.pixels[320, 80:560]
    assert np.ptp(uneven.pixels[320, 80:560]) > 45
    assert np.ptp(row) <= 2
    hold(Photo((uneven.pixels * 0.65).astype(np.uint8)))
    assert "of that at calibration. Check the lamp" in device.control("filter").message


def test_only_a_well_lit_blank_filter_calibrates_the_camera():
    blank = BlankFilter(ControlSettings()).emulated().pixels
    grain = np.random.default_rng(0).normal(1, 0.03, blank.shape)
    assert read_blank(Photo((blank * grain).astype(np.uint8))).evenness > 0.98
    refused = [(first_sample(path), "not blank") for path in demo_samples("filter")] + [
        (Photo(blank // 3), "too dark"),
        (Photo(np.minimum(blank * 1.5, 255).astype(np.uint8)), "too bright"),
        (Photo(np.zeros_like(blank)), "No filter seen"),
    ]
    for photo, complaint in refused:
        with pytest.raises(Failure, match=complaint):
            read_blank(photo)


def test_a_recorded_standard_can_be_checked_from_the_command_line(breathprint, real_data):
    command = [
        "calibrate",
        "spectrum",
        "--json",
        "--file",
        real_data / "instruments/renishaw_txt/paracetamol.txt",
    ]
    report = json.loads(breathprint(*command, "--substance", "paracetamol").stdout)
    assert (report["passed"], len(report["bands_cm1"])) == (True, 11)
    assert "looks like paracetamol" in breathprint(*command, status=1).stdout
