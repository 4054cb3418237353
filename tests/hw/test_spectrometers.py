import struct
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
import serial

from hw.emulators.btc100 import Btc100Emulator
from hw.emulators.qepro import QEProEmulator
from hw.faults import Fault
from hw.sensors import Sensors
from hw.settings import SpectrometerSettings
from hw.spectrometers import obp
from hw.spectrometers.obp import Flag, Kind

SHIFT_CM1 = np.linspace(400, 1800, 1024)
VALUES = np.random.default_rng(0).uniform(0, 1, (3, 1024))
EMULATORS = {"qepro": QEProEmulator, "btc100": Btc100Emulator}
both_models = pytest.mark.parametrize("model", EMULATORS)


@pytest.fixture
def plug_in(beam):
    with ExitStack() as stack:

        def plug_in(model, **options):
            emulator = stack.enter_context(closing(EMULATORS[model](beam, 785.0, **options)))
            emulator.load(SHIFT_CM1, VALUES)
            return emulator

        yield plug_in


def connect(model, port, **changes):
    wavelength_nm = (800.0, 0.05) if model == "btc100" else ()
    options = {"integration_ms": 50, "wavelength_nm": wavelength_nm, "margin_s": 10.0} | changes
    sensors = Sensors()
    return sensors, sensors.open_spectrometer(SpectrometerSettings(model, str(port), **options))


def measure(sensors, beam):
    dark = sensors.scan(1)
    beam.record("on", 1.0)
    try:
        return (sensors.scan(3).counts - dark.counts)[:, :1024]
    finally:
        beam.record("off", 0.0)
        sensors.close_spectrometer()


@both_models
@pytest.mark.parametrize("fault", [None, "leftover"])
def test_the_driver_recovers_the_light_that_fell_on_the_detector(plug_in, beam, model, fault):
    emulator = plug_in(model)
    emulator.set_fault(fault)
    sensors, _ = connect(model, emulator.port)
    np.testing.assert_allclose(measure(sensors, beam), VALUES * emulator.scene.gain, atol=1.1)


def test_the_qepro_s_wavelengths_count_from_its_first_dark_pixel(plug_in):
    sensors, found = connect("qepro", plug_in("qepro").port)
    sensors.close_spectrometer()
    first_nm = sum(c * 10**power for power, c in enumerate(found.wavelength_coefficients))
    assert found.wavelength_nm[0] == pytest.approx(first_nm)
    np.testing.assert_allclose(1e7 / 785 - 1e7 / found.wavelength_nm, SHIFT_CM1, atol=0.01)


def test_a_qepro_left_at_9600_baud_is_found(plug_in):
    sensors, found = connect("qepro", plug_in("qepro", baud=9600).port, margin_s=2.0)
    sensors.close_spectrometer()
    assert found.scan_s > 4.4


def test_a_btc100_is_sped_up_and_found_again_at_that_speed(plug_in):
    emulator = plug_in("btc100")
    for _ in range(2):
        connect("btc100", emulator.port)[0].close_spectrometer()
        assert emulator.line.baud == 115_200


def test_a_btc100_that_is_finishing_a_cancelled_scan_is_waited_for(plug_in, beam):
    emulator = plug_in("btc100", baud=115_200)
    with serial.Serial(emulator.port, 115_200, timeout=30) as port:
        port.write(b"\nI700\nS\n")
        assert port.read_until(b"S\r\nACK\r\n").endswith(b"ACK\r\n")
    sensors, _ = connect("btc100", emulator.port)
    np.testing.assert_allclose(measure(sensors, beam), VALUES * emulator.scene.gain, atol=1.1)


@both_models
def test_saturation_is_reported(plug_in, beam, model):
    emulator = plug_in(model)
    emulator.load(SHIFT_CM1, VALUES, saturate=True)
    sensors, _ = connect(model, emulator.port)
    beam.record("on", 1.0)
    saturated = sensors.scan(1).saturated[:1024]
    sensors.close_spectrometer()
    assert saturated[VALUES[0] > 0.55].all()
    assert not saturated[VALUES[0] < 0.45].any()


@both_models
@pytest.mark.parametrize("integration_ms", [50, 10_000])
def test_the_previous_frame_is_never_taken_for_a_new_one(plug_in, beam, model, integration_ms):
    emulator = plug_in(model)
    measure(connect(model, emulator.port)[0], beam)
    emulator.set_fault("stale_frame")
    with pytest.raises(Fault) as caught:
        measure(connect(model, emulator.port, integration_ms=integration_ms)[0], beam)
    assert caught.value.code == "stale_frame"


@both_models
def test_a_port_that_returns_under_another_name_is_followed_by_its_link(plug_in, beam, model, tmp_path):
    emulator, link = plug_in(model), tmp_path / "by-id"
    link.symlink_to(emulator.port)
    emulator.set_fault("unplug")
    with pytest.raises(Fault) as caught:
        measure(connect(model, link)[0], beam)
    assert caught.value.code == "spectrometer_missing"
    emulator.set_fault(None)
    assert str(link.readlink()) != emulator.port
    link.unlink()
    link.symlink_to(emulator.port)
    assert measure(connect(model, link)[0], beam).shape == (3, 1024)


def test_a_port_cannot_be_opened_twice(plug_in):
    port = plug_in("qepro").port
    sensors, _ = connect("qepro", port)
    with pytest.raises(Fault) as caught:
        connect("qepro", port)
    sensors.close_spectrometer()
    assert caught.value.code == "port_busy"


def test_the_emulated_qepro_has_the_real_one_s_traps(plug_in, beam):
    """Spoken to without the driver, so that the driver's tests are known to meet them."""
    with serial.Serial(plug_in("qepro").port, 115_200, timeout=30) as port:

        def ask(kind, data=b""):
            port.write(obp.encode(obp.Message(kind, data, Flag.ACK_REQUESTED)))
            header = port.read(44)
            return obp.decode(header + port.read(int.from_bytes(header[40:], "little")))[0]

        def pixels():
            return np.frombuffer(ask(Kind.SPECTRUM).data, "<u4", offset=32)

        time.sleep(0.15)
        beam.record("on", 1.0)
        time.sleep(0.25)
        oldest = pixels()
        assert oldest.min() > 0x3FFFF, "the undefined bits are set"
        assert 1000 < (oldest & 0x3FFFF).min() <= (oldest & 0x3FFFF).max() < 3000, "a dark frame comes first"

        port.write(obp.encode(obp.Message(Kind.ABORT)))  # no ACK is asked for, so nothing comes back
        refusal = ask(Kind.SPECTRUM)
        assert (refusal.kind, refusal.flags & Flag.NACK, refusal.error) == (Kind.SPECTRUM, Flag.NACK, 7)
        assert ask(0xABCDEF).error == 2
        assert ask(Kind.SET_INTEGRATION, struct.pack("<I", 10)).error == 6

        ask(Kind.CLEAR_BUFFER)
        ask(Kind.START)
        response = ((pixels() & 0x3FFFF)[10:1034] - (oldest & 0x3FFFF)[10:1034].astype(float)) / VALUES[0]
        assert np.ptp(response[VALUES[0] > 0.1]) > 0.01 * response.mean(), "it is not linear"
