import time
from contextlib import closing

import pytest
import serial

from hw.emulators.beam import MAX_LOG_BYTES, Beam, read_history
from hw.emulators.cobolt import CoboltEmulator
from hw.emulators.panel import GpioLaserEmulator
from hw.faults import Fault
from hw.lasers.guard import Laser, open_head
from hw.settings import LaserSettings
from tests.device.running import wait_for


@pytest.fixture
def cobolt(beam):
    with closing(CoboltEmulator(beam, LaserSettings(), None)) as emulator:
        yield emulator


@pytest.fixture
def lid(pins):
    pin = pins.switch(LaserSettings.lid_pin).pin
    pin.drive_low()
    return pin


@pytest.fixture(params=["cobolt", "gpio"])
def laser(request, cobolt, pins, lid, beam):
    settings = LaserSettings(request.param, cobolt.port, settle_s=0.3, command_gap_s=0)
    GpioLaserEmulator(beam, settings, pins)
    return Laser(open_head(settings, pins), pins, settings)


cobolt_only = pytest.mark.parametrize("laser", ["cobolt"], indirect=True)


def nothing():
    pass


def code_of(laser, limit_s=60, during=nothing):
    with pytest.raises(Fault) as caught, laser.expose(20, limit_s, nothing):
        during()
    return caught.value.code


@cobolt_only
@pytest.mark.parametrize(
    ("has_long_commands", "setting", "reading"),
    [
        (True, ["laser:cp:power:setpoint 20.00", "laser:runmode ConstantPower"], "laser:power:reading?"),
        (False, ["p 0.0200", "cp"], "pa?"),
    ],
)
def test_the_whole_conversation_of_one_exposure(
    laser, cobolt, beam, laser_log, has_long_commands, setting, reading
):
    cobolt.has_long_commands, levels = has_long_commands, []
    beam.on_light = lambda: levels.append(beam.level)
    with laser.expose(20, 60, nothing) as power_mw:
        assert power_mw == 20
    assert levels == [1], "the sample never sees the warm-up current"
    before = ["connect", "ilk?", "f?", "@cobas 0", "laser:cp:power:setpoint? max", *setting]
    assert read_history(laser_log) == [
        *((command, False) for command in before),
        *((command, True) for command in ("l1", reading, reading)),
        ("l0", False),
        ("l?", False),
    ]


def test_a_cobolt_gets_a_pause_between_commands(cobolt, pins):
    head, began = open_head(LaserSettings(port=cobolt.port), pins), time.monotonic()
    head.stop()
    assert time.monotonic() - began >= 0.1


def test_no_caller_gets_more_power_than_the_device_allows(laser, beam):
    with pytest.raises(Fault, match="more than this device allows"), laser.expose(21, 60, nothing):
        pass


def test_light_ends_with_the_block_even_on_an_error(laser, beam):
    with pytest.raises(KeyError), laser.expose(20, 60, nothing):
        assert beam.level == 1
        raise KeyError
    assert beam.level == 0


def test_light_ends_at_its_limit_though_the_caller_hangs(laser, beam):
    assert code_of(laser, 0.1, lambda: wait_for(lambda: not beam.level)) == "spectrometer_timeout"


def test_light_ends_when_the_lid_opens_and_stays_off_when_it_shuts(laser, beam, lid):
    def peek():
        lid.drive_high()
        wait_for(lambda: not beam.level)
        lid.drive_low()
        time.sleep(0.05)
        assert beam.level == 0

    assert code_of(laser, during=peek) == "lid_open"


@cobolt_only
def test_a_lid_that_opens_while_the_head_is_being_set_up_gets_no_light(laser, lid, beam, laser_log):
    def record(command, level, real=beam.record):
        real(command, level)
        if command == "@cobas 0":
            lid.drive_high()

    beam.record = record
    assert code_of(laser) == "lid_open"
    assert not any(is_on for _, is_on in read_history(laser_log))


def test_light_ends_when_the_lid_cannot_be_read_though_the_caller_hangs(laser, lid, beam, monkeypatch):
    def hang():
        with monkeypatch.context() as broken:
            broken.setattr(lid, "_get_state", lambda: 1 / 0)
            wait_for(lambda: not beam.level)

    assert code_of(laser, during=hang) == "lid_open"


def test_a_test_that_is_cancelled_while_the_head_is_being_set_up_gets_no_light(laser, laser_log):
    def cancelled():
        raise Fault("cancelled")

    with pytest.raises(Fault, match="cancelled"), laser.expose(20, 60, cancelled):
        pass
    assert not any(is_on for _, is_on in read_history(laser_log))


def test_off_spoils_the_exposure_but_not_the_next(laser):
    assert code_of(laser, during=laser.off) == "cancelled"
    with laser.expose(20, 60, nothing):
        laser.check()


def test_there_is_no_light_with_the_lid_open_or_past_the_limit(laser, lid, laser_log):
    assert code_of(laser, limit_s=121) == "laser_error"
    lid.drive_high()
    assert code_of(laser) == "lid_open"
    assert not any(is_on for _, is_on in read_history(laser_log))


@cobolt_only
def test_the_laser_s_own_interlock_refuses_and_is_cleared_afterwards(laser, cobolt, beam):
    assert code_of(laser, during=lambda: cobolt.set_interlock(is_open=True)) == "laser_power"
    assert code_of(laser) == "lid_open"
    cobolt.set_interlock(is_open=False)
    with laser.expose(20, 60, nothing):
        assert beam.level == 1


@cobolt_only
def test_power_is_set_and_read_back_every_time(laser, cobolt, beam):
    cobolt.set_fault("laser_reset")
    laser.prepare(60)
    with laser.expose(20, 60, nothing):
        assert beam.level == 1
    cobolt.set_fault("laser_weak")
    assert code_of(laser) == "laser_power"
    assert beam.level == 0


@cobolt_only
def test_off_gets_past_half_a_command_and_a_locked_port(laser, cobolt, beam):
    with serial.Serial(cobolt.port, 115_200, timeout=30, exclusive=True) as other:
        other.write(b"@cob1\rp 0.0")
        assert other.read_until(b"\n") == b"OK\r\n"
        assert beam.level
        laser.off()
    assert beam.level == 0


def test_the_emulated_laser_stays_lit_for_the_next_process(beam, laser_log):
    beam.record("@cob1", 1.0)
    with closing(Beam(laser_log)) as later:
        assert later.level == 1
    assert read_history(laser_log)[-1] == ("connect", True)


def test_the_log_is_bounded_and_keeps_its_newest_lines(beam, laser_log):
    for number in range(MAX_LOG_BYTES // 50):
        beam.record(f"{number:0100}", 1.0)
    assert laser_log.stat().st_size <= MAX_LOG_BYTES
    numbers = [int(command) for command, _ in read_history(laser_log)]
    assert numbers == list(range(numbers[0], number + 1))
