"""The makers' own packages run here, above an emulated libusb."""

import time
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import pytest
from usb.core import Device, USBError

from hw import trace, usb_bus
from hw.emulators.beam import read_history
from hw.emulators.hdx import HdxEmulator
from hw.emulators.qepro import QEProEmulator
from hw.emulators.usb_backend import EmulatedBackend, plug_in
from hw.emulators.wasatch import WasatchWpEmulator, WasatchXsEmulator
from hw.faults import Fault
from hw.lasers.wasatch import WasatchLaser
from hw.sensors import Sensors
from hw.settings import LaserSettings, SpectrometerSettings
from tests.device.running import wait_for

SHIFT_CM1 = np.linspace(400, 1800, 1000)
VALUES = np.random.default_rng(0).uniform(0, 1, (3, 1000))
INSTRUMENTS = {
    "WP-785": ("wasatch", WasatchWpEmulator),
    "WP-785XS": ("wasatch", WasatchXsEmulator),
    "HDX": ("ocean", HdxEmulator),
    "QEPRO": ("ocean", partial(QEProEmulator, baud=None)),
}
every_product = pytest.mark.parametrize("product", INSTRUMENTS)
wasatch_only = pytest.mark.parametrize("product", ["WP-785", "WP-785XS"])
SWITCH = WasatchLaser(LaserSettings(), None)


@pytest.fixture
def emulator(beam, product):
    with ExitStack() as stack:
        emulator = stack.enter_context(closing(INSTRUMENTS[product][1](beam, 785.0)))
        emulator.warning_delay_s = 0
        emulator.load(SHIFT_CM1, VALUES)
        stack.callback(plug_in(emulator.port))
        yield emulator


@pytest.fixture
def connect(emulator, product):
    with ExitStack() as stack:

        def connect(integration_ms=10):
            sensors = Sensors()
            found = sensors.open_spectrometer(
                SpectrometerSettings(INSTRUMENTS[product][0], "", integration_ms)
            )
            stack.callback(sensors.close_spectrometer)
            return sensors, found

        yield connect


def code_of(action, *arguments):
    with pytest.raises(Fault) as caught:
        action(*arguments)
    return caught.value.code


@every_product
@pytest.mark.parametrize("fault", [None, "leftover"])
def test_the_driver_recovers_the_light_and_its_axis(emulator, connect, beam, product, fault):
    emulator.set_fault(fault)
    sensors, found = connect()
    dark = sensors.scan(1)
    beam.record("on", 1.0)
    counts = sensors.scan(3, is_lit=True).counts - dark.counts
    np.testing.assert_allclose(counts[:, :1000], VALUES * emulator.scene.gain, atol=1.1)
    np.testing.assert_allclose(1e7 / 785 - 1e7 / found.wavelength_nm[:1000], SHIFT_CM1, atol=0.01)
    assert (found.product, found.serial) == (product, "EMULATED")


@every_product
def test_saturation_is_reported(emulator, connect, beam):
    emulator.load(SHIFT_CM1, VALUES, saturate=True)
    sensors, _ = connect()
    beam.record("on", 1.0)
    saturated = sensors.scan(1, is_lit=True).saturated[:1000]
    assert saturated[VALUES[0] > 0.55].all()
    assert not saturated[VALUES[0] < 0.45].any()


@every_product
def test_an_old_frame_a_busy_instrument_and_a_missing_one_are_coded(emulator, connect):
    emulator.set_fault("no_spectrometer")
    assert code_of(connect) == "spectrometer_missing"
    emulator.set_fault("port_busy")
    assert code_of(connect) == "port_busy"
    emulator.set_fault(None)
    sensors, _ = connect()
    sensors.scan(1)
    emulator.set_fault("stale_frame")
    assert code_of(sensors.scan, 1) == "stale_frame"


@pytest.mark.parametrize("product", ["HDX"])
def test_an_ocean_instrument_s_own_limit_holds_and_the_network_is_left_alone(connect, monkeypatch):
    monkeypatch.setattr("seabreeze.pyseabreeze.transport.socket", None)
    with pytest.raises(Fault, match="at most 10000 ms"):
        connect(20_000)
    connect()


@pytest.mark.parametrize("product", ["WP-785"])
def test_a_warm_detector_is_refused(emulator, connect):
    emulator.set_fault("warm")
    assert code_of(connect) == "spectrometer_warm"


@wasatch_only
def test_the_laser_is_dimmed_before_it_lights_and_only_its_switch_lights_it(
    emulator, connect, beam, laser_log
):
    sensors, found = connect()
    assert (sensors.arm_laser(20, 60), found.laser_nm) == (20, 785)
    assert emulator.power_mw == pytest.approx(20, rel=0.02)
    assert not any(is_on for _, is_on in read_history(laser_log))
    SWITCH.start()  # while the maker's package holds the instrument
    assert beam.level == 1
    SWITCH.stop()
    assert beam.level == 0


@wasatch_only
def test_a_laser_that_cannot_do_as_asked_is_a_fault(emulator, connect, beam):
    sensors, _ = connect()
    assert code_of(sensors.arm_laser, 1, 60) == code_of(sensors.arm_laser, 480, 60) == "laser_power"
    emulator.interlock_is_open = True
    assert code_of(sensors.arm_laser, 20, 60) == "lid_open"
    beam.record("stuck", 1.0)
    assert code_of(sensors.scan, 1) == "laser_error", "a dark frame must be dark"


@pytest.mark.parametrize("product", ["WP-785XS"])
def test_the_watchdog_ends_the_light_when_no_command_can(emulator, connect, beam, laser_log):
    connect()[0].arm_laser(20, 0.5)
    began = time.monotonic()
    SWITCH.start()
    emulator.set_fault("no_spectrometer")
    assert (code_of(SWITCH.stop), beam.level) == ("laser_missing", 1)
    wait_for(lambda: not beam.level, "the watchdog")
    assert read_history(laser_log)[-1] == ("watchdog", False)
    assert time.monotonic() - began >= 1


@pytest.mark.parametrize("product", ["WP-785XS"])
def test_one_lost_off_during_the_warning_delay_lets_no_light_out(emulator, beam):
    emulator.warning_delay_s = 0.5
    SWITCH.start()
    emulator.drops_a_switch = True
    SWITCH.stop()
    time.sleep(0.6)
    assert beam.level == 0


@pytest.mark.parametrize("product", ["WP-785"])
def test_no_frame_is_kept_from_the_laser_s_warm_up(emulator, connect):
    emulator.warm_up_s = 1
    sensors, found = connect()
    dark = sensors.scan(1)
    SWITCH.start()
    counts = sensors.scan(1, is_lit=True).counts - dark.counts
    np.testing.assert_allclose(counts[:, :1000], VALUES[:1] * emulator.scene.gain, atol=1.1)
    assert found.lead_s > 1


@pytest.mark.parametrize("product", ["WP-785"])
def test_both_halves_of_an_old_spectrum_are_dropped(emulator, connect, monkeypatch):
    """This model sends the second half of 2048 pixels on an endpoint of its own."""
    second_halves, read = [b"old"], EmulatedBackend.bulk_read

    def bulk_read(backend, handle, endpoint, *rest):
        if endpoint == 0x86 and second_halves:
            return len(second_halves.pop())
        return read(backend, handle, endpoint, *rest)

    emulator.pixels = range(2048)
    monkeypatch.setattr(EmulatedBackend, "bulk_read", bulk_read)
    connect()
    assert second_halves == []


@pytest.mark.parametrize("product", ["WP-785"])
def test_a_spectrum_that_a_killed_test_left_behind_stays_out_of_the_trace(
    emulator, connect, monkeypatch, caplog
):
    monkeypatch.setattr(Device, "read", trace._traced(Device.read))
    caplog.set_level("DEBUG", trace.log.name)
    emulator.set_fault("leftover")
    connect()
    assert "2048 bytes" in caplog.text
    assert r"\x00p" not in caplog.text


@pytest.mark.parametrize("product", ["WP-785", "HDX"])
def test_a_transfer_that_ends_early_is_garbled(emulator, connect, beam):
    sensors, _ = connect()
    beam.record("on", 1.0)
    emulator.set_fault("garbled")
    assert code_of(sensors.scan, 1, True) == "spectrometer_garbled"


def test_the_older_libusb_s_error_numbers_are_understood():
    with pytest.raises(Fault, match="Port in use"), usb_bus.usb_faults():
        raise USBError(b"could not claim interface 0: Device or resource busy", -16)


def test_the_kernel_s_list_says_what_is_plugged_in(tmp_path, monkeypatch):
    monkeypatch.setattr(usb_bus, "DEVICES", tmp_path)
    (tmp_path / "1-1").mkdir()
    (tmp_path / "1-1/idVendor").write_text("24aa\n")
    (tmp_path / "1-1/idProduct").write_text("4000\n")
    assert usb_bus.plugged_in() == [(0x24AA, 0x4000)]
