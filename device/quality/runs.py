"""What calibrations, controls and overrides have in common."""

import time
from pathlib import Path
from typing import TypedDict

from device.config import Config
from models.records.samples import Assay

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Failure(Exception):
    """The instrument worked, but what it saw will not do. The message says why, and what to do next."""


class Circumstances(TypedDict):
    assay: Assay
    simulated: bool
    boot: str | None
    uptime_s: float


def circumstances(config: Config, assay: Assay) -> Circumstances:
    """The fields of a QualityRun that do not depend on what was measured."""
    return Circumstances(
        assay=assay, simulated=config.emulate, boot=boot_id(), uptime_s=round(time.monotonic(), 1)
    )


def boot_id() -> str | None:
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else None
