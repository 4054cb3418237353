import os
import struct
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from hw import gpio_chip
from hw.faults import Fault
from hw.pins import Pins, open_lgpio

PI_5 = {11: "gpio-brcmstb@107d508500", 12: "gpio-brcmstb@107d517c00", 15: "pinctrl-rp1"}


@pytest.fixture
def board(tmp_path, monkeypatch):
    """Stands where the kernel and gpiozero's lgpio factory would. Only chips that exist can be opened."""

    def chip_info(descriptor, request, buffer):
        assert (request, len(buffer)) == (0x8044B401, 68)
        return struct.pack("32s32sI", b"gpiochip", os.read(descriptor, 32), 54)

    def factory(chip=0):
        return (tmp_path / f"gpiochip{chip}").read_text()

    def board(labels):
        for number, label in labels.items():
            Path(tmp_path, f"gpiochip{number}").write_text(label)

    monkeypatch.setattr(gpio_chip, "DEVICES", tmp_path)
    monkeypatch.setattr(gpio_chip, "fcntl", SimpleNamespace(ioctl=chip_info))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setitem(sys.modules, "gpiozero.pins.lgpio", SimpleNamespace(LGPIOFactory=factory))
    return board


@pytest.mark.parametrize(
    ("labels", "header"),
    [(PI_5, "pinctrl-rp1"), ({0: "raspberrypi-exp-gpio", 1: "pinctrl-bcm2711"}, "pinctrl-bcm2711")],
)
def test_the_header_is_found_by_its_label(board, tmp_path, labels, header):
    board(labels)
    assert open_lgpio(tmp_path) == header


def test_no_other_chip_is_driven_in_its_place(board, tmp_path):
    board({0: "ftdi-cbus"})
    with pytest.raises(Fault, match="found gpiochip0: ftdi-cbus"):
        Pins(lambda: open_lgpio(tmp_path)).output(22)
