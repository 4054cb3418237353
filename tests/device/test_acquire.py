import json
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from device.acquire import hardware, open_instruments
from device.acquire.emulation import LASER_LOG
from device.acquire.trained import apply_trained
from device.config import Config, load_config
from hw.emulators.beam import Beam, read_history
from hw.emulators.cobolt import CoboltEmulator
from hw.emulators.panel import open_mock_pins
from hw.emulators.qepro import QEProEmulator
from hw.faults import Fault
from hw.settings import CameraSettings, LaserSettings, ScannerSettings, SpectrometerSettings
from models.analysis.manifest import CaptureSettings
from models.analysis.model import collect
from models.errors import InputError
from models.io.readers import read_entries
from models.records.samples import Entry, Photo, Spectrum, TileDimensions
from tests.device.running import wait_for

RANDOM = np.random.default_rng(0)
SPECTRUM = Spectrum(np.linspace(400, 1800, 500), RANDOM.uniform(100, 30_000, (2, 500)))
PHOTO = Photo(RANDOM.integers(0, 256, (96, 128), np.uint8), flow_l_min=28.0)


def emulated(**tables):
    config = load_config(emulate=True)
    return replace(config, **{name: replace(getattr(config, name), **keys) for name, keys in tables.items()})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="module")
def rig(folder):
    with open_instruments(emulated(), folder) as rig:
        yield rig


def through(rig, sample, **options):
    return rig.capture(sample.assay, emulated_sample=sample, **options).sample


def assert_same_spectrum(got, sent):
    np.testing.assert_allclose(got.shift_cm1, sent.shift_cm1, atol=0.02)
    np.testing.assert_allclose(got.counts, sent.counts, atol=5e-5 * np.abs(sent.counts).max())


def code_of(rig, sample, **options):
    with pytest.raises(Fault) as caught:
        through(rig, sample, **options)
    return caught.value.code


@pytest.mark.parametrize(
    ("shift_cm1", "low", "high"),
    [
        (np.linspace(400, 1600, 991), 8000, 60_000),
        (np.linspace(400, 2112, 900).round(), -0.1, 0.1),
        (np.linspace(100, 3500, 2578), 0, 1e7),
        (np.linspace(-150, 1100, 40), -5, -1),
    ],
)
def test_any_spectrum_comes_back_in_its_own_units_on_its_own_axis(rig, shift_cm1, low, high):
    sent = Spectrum(shift_cm1, RANDOM.uniform(low, high, (3, len(shift_cm1))))
    got = through(rig, sent)
    assert_same_spectrum(got, sent)
    assert got.simulated
    assert not got.saturated


def test_real_spectra_of_every_cohort_come_back(rig, real_data):
    cohorts = sorted((real_data / "cohorts").glob("*.csv"))
    assert cohorts
    for cohort in cohorts:
        sent = read_entries(cohort)[1].load()
        assert_same_spectrum(through(rig, sent), sent)


def test_a_clipped_spectrum_is_still_refused_after_replay(rig):
    clipped = replace(SPECTRUM, counts=np.minimum(SPECTRUM.counts, 15_000))
    assert collect(through(rig, clipped)).code == collect(clipped).code == "clipped"


def test_a_photo_comes_back_with_its_flow_unless_another_is_given(rig):
    got = through(rig, PHOTO)
    np.testing.assert_array_equal(got.pixels, PHOTO.pixels)
    assert (got.flow_l_min, got.simulated) == (28.0, True)
    assert through(rig, PHOTO, flow_l_min=40.0).flow_l_min == 40.0


def test_samples_are_replayed_in_order_and_can_be_chosen(rig):
    photos = [Photo(np.full((64, 64), level, np.uint8)) for level in (10, 20, 30)]
    rig.emulation.replay("filter", [Entry("photo", "filter", lambda photo=photo: photo) for photo in photos])
    assert [rig.capture("filter").sample.pixels[0, 0] for _ in range(4)] == [10, 20, 30, 10]
    rig.emulation.choose("filter", 2)
    assert rig.capture("filter").sample.pixels[0, 0] == 30
    with pytest.raises(InputError):
        rig.emulation.choose("filter", 3)


def test_what_no_sensor_could_see_is_a_fault(rig):
    assert code_of(rig, replace(SPECTRUM, counts=SPECTRUM.counts * np.nan)) == "bad_replay"
    assert code_of(rig, replace(SPECTRUM, shift_cm1=SPECTRUM.shift_cm1 * 10)) == "bad_replay"
    assert code_of(rig, TileDimensions(np.ones(36))) == "bad_replay"


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("stale_frame", "stale_frame"),
        ("silent", "spectrometer_timeout"),
        ("drip", "spectrometer_timeout"),
        ("garbled", "spectrometer_garbled"),
        ("unplug", "spectrometer_missing"),
        ("port_busy", "port_busy"),
        ("warm", "spectrometer_warm"),
        ("laser_weak", "laser_power"),
        ("lid_open", "lid_open"),
        ("lid_opens", "lid_open"),
        ("camera_hang", "camera_timeout"),
        ("camera_missing", "camera_missing"),
        ("camera_exposure", "camera_exposure"),
        ("sensor_crash", "sensor_crashed"),
    ],
)
def test_a_fault_is_coded_leaves_all_dark_and_spares_the_next_test(rig, folder, fault, code):
    sample = PHOTO if fault.startswith(("camera", "sensor")) else SPECTRUM
    rig.emulation.inject(fault)
    assert code_of(rig, sample) == code
    assert not read_history(folder / LASER_LOG)[-1][1]
    assert not rig.pins.output(rig.config.camera.lamp_pin).is_active
    if sample is PHOTO:
        np.testing.assert_array_equal(through(rig, PHOTO).pixels, PHOTO.pixels)
    else:
        assert_same_spectrum(through(rig, SPECTRUM), SPECTRUM)


def test_retry_measures_the_same_sample(rig):
    photos = [Photo(np.full((64, 64), level, np.uint8)) for level in (10, 20)]
    rig.emulation.replay("filter", [Entry("photo", "filter", lambda photo=photo: photo) for photo in photos])
    rig.emulation.inject("camera_exposure")
    with pytest.raises(Fault):
        rig.capture("filter")
    assert [rig.capture("filter").sample.pixels[0, 0] for _ in range(2)] == [10, 20]


def test_a_fault_that_a_test_never_reached_spares_the_later_ones(rig):
    rig.emulation.inject("garbled")
    through(rig, PHOTO)
    assert_same_spectrum(through(rig, SPECTRUM), SPECTRUM)
    rig.emulation.inject("garbled")
    assert code_of(rig, replace(SPECTRUM, counts=SPECTRUM.counts * np.nan)) == "bad_replay"
    assert_same_spectrum(through(rig, SPECTRUM), SPECTRUM)


def test_the_chip_is_moved_in_the_dark_and_an_open_lid_loses_no_spot(rig, folder):
    lid, asked = rig.pins.switch(rig.config.laser.lid_pin).pin, []

    def next_spot(spot, spots):
        asked.append((spot, spots, read_history(folder / LASER_LOG)[-1][1]))
        lid.drive_high() if len(asked) == 1 else lid.drive_low()

    sent = replace(SPECTRUM, counts=RANDOM.uniform(100, 30_000, (3, 500)))
    trained = CaptureSettings(acquisitions=3, separate_spots=True)
    capture = rig.capture("spectrum", trained=trained, next_spot=next_spot, emulated_sample=sent)
    assert asked == [(2, 3, False), (2, 3, False), (3, 3, False)]
    assert_same_spectrum(capture.sample, sent)
    assert (capture.details.separate_spots, capture.details.acquisitions) == (True, 3)


def test_a_model_s_settings_are_applied_and_recorded(rig):
    trained = CaptureSettings(instruments=("qepro",), laser_nm=784.6, laser_mw=12, integration_ms=15)
    details = rig.capture("spectrum", trained=trained, emulated_sample=SPECTRUM).details
    assert (details.laser_mw, details.integration_ms) == (12, 15)
    details = rig.capture(
        "spectrum", trained=CaptureSettings(laser_mw=20.8), emulated_sample=SPECTRUM
    ).details
    assert details.laser_mw == 20, "a measured power a little above the limit is rounded down to it"
    trained = CaptureSettings(exposure_us=19_000, gain=2.0)
    details = rig.capture("filter", trained=trained, emulated_sample=PHOTO).details
    assert (details.exposure_us, details.gain) == (19_000, 2.0)


@pytest.mark.parametrize(
    ("tables", "trained", "reason"),
    [
        ({}, {"laser_nm": 532}, "532 nm laser, and this one is 785"),
        ({}, {"laser_mw": 100}, "100 mW, and laser.max_power_mw allows 20"),
        ({"laser": {"max_power_mw": 50}}, {"laser_mw": 100}, "allows 50"),
        ({"laser": {"model": "gpio"}}, {"laser_mw": 5}, "fixed at 20"),
        ({}, {"integration_ms": 2}, "exposures of 2 ms"),
        ({}, {"integration_ms": 10_000, "acquisitions": 25}, "250 s of light"),
        (
            {},
            {"instruments": ("wasatch WP-785XS",)},
            "trained on wasatch WP-785XS, and this device has qepro",
        ),
        ({}, {"gain": 40}, "camera.gain = 40"),
    ],
)
def test_a_model_beyond_the_device_s_limits_is_refused_with_the_reason(tables, trained, reason):
    with pytest.raises(Fault, match=reason):
        apply_trained(
            emulated(**tables), "filter" if "gain" in trained else "spectrum", CaptureSettings(**trained)
        )


def test_a_part_is_reported_while_it_is_missing_and_no_longer(rig):
    def missing():
        return {each.part: (each.assay, each.fault.code) for each in rig.check_parts()}

    assert missing() == {}
    rig.emulation.inject("no_spectrometer")
    rig.emulation.inject("no_camera")
    assert (code_of(rig, SPECTRUM), code_of(rig, PHOTO)) == ("spectrometer_missing", "camera_missing")
    assert missing() == {
        "spectrometer": ("spectrum", "spectrometer_missing"),
        "camera": ("filter", "camera_missing"),
    }
    rig.emulation.inject("none")
    wait_for(lambda: not missing(), "the parts to be found again")


def test_a_part_that_answers_but_could_pass_no_test_is_not_ready(tmp_path):
    def broken(rig):
        return {each.part: each.fault.code for each in rig.check_parts()}

    with open_instruments(emulated(camera={"model": "none"}), tmp_path) as rig:
        rig.emulation._laser.set_interlock(is_open=True)  # a broken wire: the lid is shut
        rig.emulation._spectrometer.line_fault = lambda: "garbled"
        assert broken(rig) == {"laser": "lid_open", "spectrometer": "spectrometer_garbled"}
    too_strong = emulated(
        camera={"model": "none"}, spectrometer={"model": "wasatch"}, laser={"power_mw": 200}
    )
    with open_instruments(too_strong, tmp_path) as rig:
        assert broken(rig) == {"spectrometer": "laser_power"}
    assert not any(is_on for _, is_on in read_history(tmp_path / LASER_LOG))


def test_a_sleeping_wasatch_xs_gets_time_to_wake(tmp_path):
    config = emulated(spectrometer={"model": "wasatch", "integration_ms": 800, "margin_s": 0.05})
    with open_instruments(config, tmp_path) as rig:
        assert rig.spectrometer.probe(with_dark_frame=True)[1].counts.any()


def test_a_board_whose_pins_cannot_be_used_names_each_part_on_them(tmp_path, monkeypatch):
    monkeypatch.setattr("hw.gpio_chip.DEVICES", tmp_path)
    absent = str(tmp_path / "absent")
    config = Config(
        spectrometer=SpectrometerSettings(port=absent),
        laser=LaserSettings("gpio"),
        scanner=ScannerSettings(absent),
    )
    (tmp_path / "picamera2.py").write_text("def Picamera2(tuning): raise IndexError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with open_instruments(config, tmp_path) as rig:
        rig.listen(print, print)
        broken = {each.part for each in rig.check_parts()}
    assert broken == {"buttons", "scanner", "laser", "lid", "spectrometer", "lamp", "camera"}


def test_a_laser_that_came_back_lit_is_put_out_before_the_dark_frame(rig):
    rig.emulation.inject("laser_reset")
    assert_same_spectrum(through(rig, SPECTRUM), SPECTRUM)


def test_a_btc100_with_a_gpio_laser(tmp_path):
    config = emulated(spectrometer={"model": "btc100", "integration_ms": 50}, laser={"model": "gpio"})
    with open_instruments(config, tmp_path) as rig:
        assert_same_spectrum(through(rig, SPECTRUM), SPECTRUM)
    commands = [command for command, _ in read_history(tmp_path / LASER_LOG)]
    assert commands == ["connect", "low", "low", "high", "low", "low"]


def test_progress_rises_and_cancelling_ends_the_light(tmp_path):
    cancel, fractions = threading.Event(), []

    def progress(fraction):
        fractions.append(fraction)
        if read_history(tmp_path / LASER_LOG)[-1][1]:
            cancel.set()

    long_test = replace(SPECTRUM, counts=np.tile(SPECTRUM.counts, (20, 1)))
    with open_instruments(emulated(spectrometer={"integration_ms": 500}), tmp_path) as rig:
        assert code_of(rig, long_test, progress=progress, cancel=cancel) == "cancelled"
        assert read_history(tmp_path / LASER_LOG)[-2:] == [("l0", False), ("l?", False)]
        assert_same_spectrum(through(rig, SPECTRUM), SPECTRUM)
    assert fractions == sorted(fractions)
    assert 0 < fractions[-1] < 1


def test_a_device_with_one_sensor_touches_nothing_of_the_other(tmp_path):
    with open_instruments(emulated(spectrometer={"model": "none"}), tmp_path) as rig:
        assert code_of(rig, SPECTRUM) == "not_fitted"
        assert through(rig, PHOTO).pixels.shape == (96, 128)
    assert read_history(tmp_path / LASER_LOG) == [("connect", False)]


def test_missing_hardware_is_a_fault_and_never_emulated(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "open_lgpio", lambda _: open_mock_pins())
    config = Config(
        spectrometer=SpectrometerSettings(port=str(tmp_path / "absent")), laser=LaserSettings("gpio")
    )
    with open_instruments(config, tmp_path) as rig:
        assert rig.emulation is None
        rig.pins.switch(config.laser.lid_pin).pin.drive_low()
        assert code_of(rig, SPECTRUM) == "spectrometer_missing"


def test_the_path_that_real_hardware_takes(tmp_path, monkeypatch):
    """Nothing is asked to emulate: the configured ports and `import picamera2` happen to reach stand-ins."""
    (tmp_path / "picamera2.py").write_text(
        "import numpy\nfrom hw.emulators.picamera import Picamera2StandIn\n"
        "def Picamera2(tuning): return Picamera2StandIn(numpy.full((999, 999), 90, 'uint8'), tuning=tuning)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(hardware, "open_lgpio", lambda _: open_mock_pins())
    with (
        closing(Beam(tmp_path / LASER_LOG)) as beam,
        closing(CoboltEmulator(beam, LaserSettings(), None)) as cobolt,
        closing(QEProEmulator(beam, 785.0)) as qepro,
    ):
        qepro.load(SPECTRUM.shift_cm1, SPECTRUM.counts)
        config = Config(
            spectrometer=SpectrometerSettings(port=qepro.port, integration_ms=8, usable_pixels=(100, 499)),
            laser=LaserSettings(port=cobolt.port, command_gap_s=0),
            camera=CameraSettings(size=(320, 240)),
        )
        with open_instruments(config, tmp_path) as rig:
            rig.pins.switch(config.laser.lid_pin).pin.drive_low()
            capture, photo = rig.capture("spectrum", acquisitions=2), rig.capture("filter").sample
            with pytest.raises(Fault, match="chip moved between acquisitions"):
                rig.capture("spectrum", trained=CaptureSettings(acquisitions=2, separate_spots=True))
    counts = SPECTRUM.counts[:, 100:] * qepro.scene.gain
    assert_same_spectrum(capture.sample, Spectrum(SPECTRUM.shift_cm1[100:], counts))
    assert not capture.sample.simulated
    assert json.loads(capture.details.to_text())["laser_mw"] == 20
    assert (photo.pixels.shape, photo.pixels.max(), photo.simulated) == ((240, 320), 90, False)


def test_the_stop_hook_puts_out_a_laser_left_lit(tmp_path, breathprint):
    settings = tmp_path / "config.toml"
    with closing(Beam(tmp_path / "real.log")) as beam:
        beam.record("@cob1", 1.0)
        with closing(CoboltEmulator(beam, LaserSettings(), None)) as cobolt:
            settings.write_text(f'[laser]\nport = "{cobolt.port}"')
            breathprint("laser-off", "--state", tmp_path, "--config", settings)
    assert read_history(tmp_path / "real.log")[2:] == [("l0", False), ("l?", False)]
    settings.write_text(f'[laser]\nport = "{tmp_path}/absent"')
    assert (
        "may still be on"
        in breathprint("laser-off", "--state", tmp_path, "--config", settings, status=1).stderr
    )
