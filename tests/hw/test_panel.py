import os
import queue
import string
import time
from contextlib import closing
from unittest.mock import Mock

import luma.core.interface.serial
import luma.lcd.device
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hw.buttons import listen_to_buttons
from hw.display import Display
from hw.emulators.panel import key_events
from hw.faults import Fault
from hw.scanner import EVENT, KeyDecoder, Scanner
from hw.settings import ButtonSettings, DisplaySettings


@pytest.fixture(autouse=True)
def pi_5(monkeypatch):
    monkeypatch.setenv("RPI_LGPIO_CHIP", "0")
    monkeypatch.setattr("hw.display.header_chip", lambda: 15)


@pytest.fixture
def bus(monkeypatch):
    """Stands where spidev, smbus and RPi.GPIO would, beneath luma's real panel drivers."""
    bus = Mock(spec=["command", "data", "cleanup", "opened", "gpio"])
    bus.opened.return_value = bus
    monkeypatch.setattr(luma.core.interface.serial, "spi", bus.opened)
    monkeypatch.setattr(luma.core.interface.serial, "i2c", bus.opened)
    monkeypatch.setattr(luma.lcd.device.backlit_device, "__rpi_gpio__", lambda _: bus.gpio)
    return bus


@pytest.mark.parametrize(("model", "size"), [("st7789", 172_800), ("ssd1306", 1024), ("sh1106", 1024)])
def test_a_white_frame_reaches_the_panel_s_bus(bus, model, size):
    with closing(Display(DisplaySettings(model))) as display:
        display.show(Image.new("RGB", display.size))
        bus.data.reset_mock()
        display.show(Image.new("RGB", display.size, "white"))
        sent = [byte for call in bus.data.call_args_list for byte in call.args[0]]
        assert sent[-size:] == [255] * size


def test_the_st7789_is_reset_as_its_data_sheet_demands_on_the_hat_s_pins(monkeypatch):
    """luma's own SPI code runs, above a recording spidev and RPi.GPIO."""
    events = []
    gpio = Mock(LOW=0, HIGH=1, output=lambda pin, level: events.append(((pin, level), time.monotonic())))
    port = Mock(writebytes=lambda data: events.append((data[0], time.monotonic())))
    for user in (luma.core.interface.serial.bitbang, luma.lcd.device.backlit_device):
        monkeypatch.setattr(user, "__rpi_gpio__", lambda _: gpio)
    monkeypatch.setattr(luma.core.interface.serial.spi, "__spidev__", lambda _: port)
    with closing(Display(DisplaySettings())) as display:
        display.show(Image.new("RGB", display.size))
    first = dict(reversed(events))
    sleep_out = 0x11
    assert first[27, 1] - first[27, 0] >= 10e-6
    assert first[sleep_out] - first[27, 1] >= 0.120
    assert {(24, 1), (25, 0), (25, 1)} <= first.keys()
    assert (port.max_speed_hz, os.environ["RPI_LGPIO_CHIP"]) == (40_000_000, "15")


def test_a_failed_bus_is_a_fault_and_is_opened_again(bus):
    with closing(Display(DisplaySettings("ssd1306"))) as display:
        frame = Image.new("1", display.size)
        display.show(frame)
        bus.data.side_effect = OSError(121, "Remote I/O error")
        with pytest.raises(Fault, match="Remote I/O error"):
            display.show(frame)
        bus.data.side_effect = None
        display.show(frame)
    assert bus.opened.call_count == 2


def test_buttons_report_presses_only(pins):
    pressed = []
    listen_to_buttons(pins, ButtonSettings(), pressed.append)
    for number in (21, 16, 20):
        pins.switch(number).pin.drive_low()
        pins.switch(number).pin.drive_high()
    assert pressed == ["back", "select", "next"]


def keys(*strokes, at_s=0):
    return b"".join(EVENT.pack(at_s, 0, 1, key, value) for key, value in strokes)


def test_key_codes_are_those_of_linux():
    # Shift, s; minus; 0; 7; Enter.
    typed = keys((42, 1), (31, 1), (31, 0), (42, 0), (12, 1), (11, 1), (8, 1), (8, 2), (28, 1))
    assert list(KeyDecoder().feed(typed)) == ["S-07"]
    # 1; Ctrl, right bracket; 2; Enter.
    assert list(KeyDecoder().feed(keys((2, 1), (29, 1), (27, 1), (29, 0), (3, 1), (28, 1)))) == ["1\x1d2"]


@given(st.text(string.ascii_letters + string.digits + string.punctuation + " \x1d", min_size=1, max_size=40))
def test_any_code_reads_back(code):
    assert list(KeyDecoder().feed(key_events(code))) == [code]


def test_a_partial_code_is_never_reported():
    interrupted = keys((2, 1)) + keys((3, 1), (28, 1), at_s=5)
    assert list(KeyDecoder().feed(interrupted + key_events("Sé1") + key_events("1" * 300))) == ["2"]


def test_a_scanner_may_be_plugged_in_late(tmp_path):
    device, scanned = tmp_path / "event0", queue.Queue()
    with closing(Scanner(str(device), scanned.put)):
        os.mkfifo(device)
        device.write_bytes(key_events("S007"))
        assert scanned.get(timeout=60) == "S007"
