"""What calibrations, controls and overrides have in common."""

import time
from pathlib import Path
from typing import TypedDict, TypeVar

from msgspec.structs import replace

from device.config import Config
from device.quality.messages import CONTROL_FAILED, NOT_CALIBRATED, message_for
from models.records.assay import Assay
from models.records.quality import Control, QualityRun

Run = TypeVar("Run", bound=QualityRun)
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Failure(Exception):
    """The instrument worked, but what it saw will not do."""

    def __init__(self, cause: str, **figures: float | str) -> None:
        super().__init__(message_for(cause, figures))
        self.cause, self.figures = cause, figures


class RunStart(TypedDict):
    assay: Assay
    simulated: bool
    passed: bool
    title: str
    message: str
    boot: str | None
    uptime_s: float


def start_run(config: Config, assay: Assay, title: str) -> RunStart:
    """The fields of a run that has passed so far. `explained` completes it."""
    uptime_s = round(time.monotonic(), 1)
    return RunStart(
        assay=assay,
        simulated=config.emulate,
        passed=True,
        title=title,
        message="",
        boot=boot_id(),
        uptime_s=uptime_s,
    )


def explained(run: Run, cause: str, **figures: float | str) -> Run:
    return replace(run, cause=cause, figures=figures, message=message_for(cause, figures))


def failed(run: Run, failure: Failure) -> Run:
    title = CONTROL_FAILED if isinstance(run, Control) else NOT_CALIBRATED
    return replace(explained(run, failure.cause, **failure.figures), passed=False, title=title)


def boot_id() -> str | None:
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else None
