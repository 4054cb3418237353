import json
from dataclasses import replace

import numpy as np
import pytest

from device.acquire import open_instruments
from device.config import ControlSettings, load_config
from device.quality.blank import read_blank
from device.quality.measure import calibrate, run_control
from device.quality.references import BlankFilter, ShiftStandard
from device.quality.runs import Failure
from device.quality.standards import BANDS_CM1, match_standard
from hw.faults import Fault
from models.demo import demo_samples
from models.io.readers import read_entries
from models.records.quality import Calibration
from models.records.samples import Photo, Spectrum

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


def stored(report):
    assert report.passed, report.message
    return Calibration.from_text(report.to_text())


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


def test_a_drifted_laser_fails_its_control_until_it_is_calibrated(rig):
    def drifted(action, *arguments, **options):
        rig.emulation.inject("axis_drift")
        return action(*arguments, **options)

    assert "8.0 cm⁻¹ off" in drifted(run_control, rig, "spectrum", None).message
    calibration = stored(drifted(calibrate, rig, "spectrum"))
    assert drifted(run_control, rig, "spectrum", calibration).passed
    sample = Spectrum(np.linspace(400, 1800, 300), np.random.default_rng(0).uniform(size=(1, 300)))
    capture = drifted(rig.capture, "spectrum", calibration=calibration, emulated_sample=sample)
    np.testing.assert_allclose(capture.sample.shift_cm1, sample.shift_cm1, atol=0.1)


def test_a_control_notices_lost_light(rig):
    calibration = stored(calibrate(rig, "spectrum"))
    rig.emulation.inject("dim")
    report = run_control(rig, "spectrum", calibration)
    assert not report.passed
    assert "1% of that at calibration" in report.message


def test_the_wrong_real_substance_in_the_holder_is_refused(rig, hold, real_data):
    hold(first_sample(real_data / "instruments/wasatch_csv/cyclohexane.csv"))
    assert not (report := calibrate(rig, "spectrum", "paracetamol")).shift_correction
    assert not report.passed
    assert not run_control(rig, "spectrum", None).passed
    assert calibrate(rig, "spectrum", "cyclohexane").passed


def test_another_instrument_s_calibration_is_not_applied(rig):
    calibration = stored(calibrate(rig, "spectrum")).to_json()
    calibration["instrument"]["serial"] = "QEP00001"
    calibration = Calibration.from_json(calibration)
    with pytest.raises(Fault) as caught:
        run_control(rig, "spectrum", calibration)
    assert caught.value.code == "calibration_mismatch"


def test_the_flat_field_evens_out_the_lamp(rig, hold):
    uneven = lit_unevenly(BlankFilter(ControlSettings()).emulated())
    hold(uneven)
    assert "Calibrate" in run_control(rig, "filter", None).message
    calibration = stored(calibrate(rig, "filter"))
    assert run_control(rig, "filter", calibration).passed
    row = rig.capture("filter", calibration=calibration, emulated_sample=uneven).sample.pixels[320, 80:560]
    assert np.ptp(uneven.pixels[320, 80:560]) > 45
    assert np.ptp(row) <= 2
    hold(Photo((uneven.pixels * 0.65).astype(np.uint8)))
    assert "of that at calibration. Check the lamp" in run_control(rig, "filter", calibration).message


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
