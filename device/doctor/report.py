"""`doctor --report`: what a builder sends back after first trying real hardware. It holds no subject's data."""

import json
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from device.config import Config
from device.doctor.check import Check
from hw import gpio_chip, usb_bus

_PACKAGES = (
    "breathprint", "numpy", "onnxruntime", "pillow", "gpiozero", "lgpio", "rpi-lgpio", "luma.core", "picamera2",
    "pyserial", "pyusb", "wasatch", "seabreeze", "sensirion-i2c-sfm3304",
)  # fmt: skip
_BOARD = Path("/proc/device-tree/model")


def format_report(config: Config, checks: Sequence[Check], exchanges: str) -> str:
    """Plain text, so that its sender can read all of it first."""
    shared = asdict(config)
    del shared["codes"]  # it lists supervisors
    sections = {
        "Breathprint hardware report": (
            "The hardware was emulated, so every reading is simulated."
            if config.emulate
            else "The hardware was not emulated."
        ),
        "Computer": "\n".join(_computer()),
        "Versions": "\n".join(f"{name} {_version(name)}" for name in _PACKAGES),
        "Checks": "\n".join(map(_check_line, checks)),
        "Settings": json.dumps(shared, indent=1, default=str, ensure_ascii=False),
        "Exchanges (time, channel, > request, < reply)": exchanges.strip() or "None.",
    }
    return "\n".join(f"# {title}\n\n{text}\n" for title, text in sections.items())


def _check_line(check: Check) -> str:
    # What the store, a model or a running daemon says could name a subject or an operator.
    message = check.message if check.is_hardware else ""
    return f"{check.verdict:<8}{check.seconds:7.2f} s  {check.part:<18}{message}".rstrip()


def _computer() -> list[str]:
    lines = [platform.platform(), f"Python {platform.python_version()}"]
    with suppress(OSError):
        lines.append(platform.freedesktop_os_release()["PRETTY_NAME"])
    with suppress(OSError):
        lines.append(_BOARD.read_text().rstrip("\0"))
    try:
        lines.append(f"The header is gpiochip{gpio_chip.header_chip()}")
    except OSError as error:
        lines.append(f"GPIO: {error}")
    return [
        *lines,
        f"USB devices: {', '.join(f'{v:04x}:{p:04x}' for v, p in usb_bus.plugged_in()) or 'none'}",
    ]


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "is not installed"
