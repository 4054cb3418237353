"""Which GPIO chip drives the 40-pin header. Its number differs between boards and between kernels."""

import fcntl
import os
import struct
from pathlib import Path

DEVICES = Path("/dev")
_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, Pi 4, earlier boards
_CHIP_INFO = struct.Struct("32s32sI")  # name, label, number of lines
_GET_CHIP_INFO = 0x8044B401


def header_chip() -> int:
    """Raises OSError, saying what was found instead."""
    seen = []
    for path in sorted({path.resolve() for path in DEVICES.glob("gpiochip*")}):
        try:
            label = _label(path)
        except OSError as error:
            label = str(error.strerror)
        if label in _HEADER_LABELS:
            return int(path.name.removeprefix("gpiochip"))
        seen.append(f"{path.name}: {label}")
    raise OSError(f"no GPIO chip is a Raspberry Pi's header; found {', '.join(seen) or 'none'}")


def _label(path: Path) -> str:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        info = fcntl.ioctl(descriptor, _GET_CHIP_INFO, bytes(_CHIP_INFO.size))
    finally:
        os.close(descriptor)
    return str(_CHIP_INFO.unpack(info)[1].rstrip(b"\0"), "ascii", "replace")
