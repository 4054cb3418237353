"""One capture under way: its progress, its cancellation and what it yields."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from device.config import Config
from hw.faults import Fault
from models.analysis.manifest import CaptureSettings
from models.records.quality import Calibration
from models.records.samples import Photo, Sample, Spectrum
from models.records.stored import CaptureDetails

Progress = Callable[[float], None]
# Given a spot's number and how many there are, blocks until the chip has been moved there. It may raise Fault.
NextSpot = Callable[[int, int], None]
_REPORT_S = 0.2


@dataclass(frozen=True, eq=False)
class Capture:
    sample: Spectrum | Photo  # calibrated
    details: CaptureDetails


class Tracker:
    def __init__(self, progress: Progress | None, cancel: threading.Event | None) -> None:
        self._progress, self._cancel = progress, cancel
        self._reported_at = time.monotonic()
        self.stage(0.0, 0.0, 1.0)

    def stage(self, start: float, end: float, expected_s: float) -> None:
        """Progress now moves from `start` to `end` over the time expected."""
        self._stage = (start, end, time.monotonic(), expected_s)
        self.waiting()

    def waiting(self) -> None:
        """Reports progress. Raises Fault once the capture has been cancelled."""
        if self._cancel and self._cancel.is_set():
            raise Fault("cancelled")
        now = time.monotonic()
        if self._progress and now - self._reported_at >= _REPORT_S:
            self._reported_at = now
            start, end, began, expected_s = self._stage
            self._progress(start + (end - start) * min((now - began) / expected_s, 1.0))


@dataclass(frozen=True, eq=False)
class Request:
    config: Config  # with the model's settings applied
    trained: CaptureSettings
    tracker: Tracker
    flow_l_min: float | None
    calibration: Calibration | None
    next_spot: NextSpot | None
    emulated_sample: Sample | None
