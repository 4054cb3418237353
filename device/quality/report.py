"""The stored form of a calibration, a control run or an override."""

import time
from pathlib import Path
from typing import Any

from device.config import Config

FORMAT = 1
Report = dict[str, Any]
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Failure(Exception):
    """The instrument worked, but what it saw will not do. The message says why, and what to do next."""


def make_report(kind: str, config: Config, assay: str, passed: bool, title: str, message: str) -> Report:
    return {
        "format": FORMAT,
        "kind": kind,
        "assay": assay,
        "simulated": config.emulate,
        "passed": passed,
        "title": title,
        "message": message,
        # Until the next boot, these give its age whatever the clock says.
        "boot": boot_id(),
        "uptime_s": round(time.monotonic(), 1),
    }


def boot_id() -> str | None:
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else None
