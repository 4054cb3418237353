"""Capturing a reference and reading it, for calibrations and controls alike. Raises Fault or Failure."""

import threading
from typing import Any, cast

import numpy as np

from device.acquire import Instruments
from device.acquire.capture import Progress
from device.quality.blank import Blank, read_blank
from device.quality.report import Report
from device.quality.standards import BANDS_CM1, Match, match_standard
from models.assays.filter.holder import MARK_DISTANCE
from models.records.samples import Photo, Spectrum

_ACQUISITIONS = 3  # their median is free of cosmic rays


def measure_standard(
    rig: Instruments,
    substance: str,
    calibration: Report | None,
    progress: Progress | None,
    cancel: threading.Event | None,
) -> tuple[dict[str, Any], Match]:
    """The instrument's identity, and what it saw."""
    capture = rig.capture(
        "spectrum",
        acquisitions=_ACQUISITIONS,
        calibration=calibration,
        progress=progress,
        cancel=cancel,
        emulated_sample=emulated_standard(substance) if rig.simulated else None,
    )
    return capture.details["instrument"], match_standard(cast(Spectrum, capture.sample), substance)


def measure_blank(
    rig: Instruments, calibration: Report | None, progress: Progress | None, cancel: threading.Event | None
) -> tuple[dict[str, Any], Blank]:
    emulated = emulated_blank() if rig.simulated else None
    capture = rig.capture(
        "filter", calibration=calibration, progress=progress, cancel=cancel, emulated_sample=emulated
    )
    return capture.details["instrument"], read_blank(cast(Photo, capture.sample))


def emulated_standard(substance: str) -> Spectrum:
    """Equal bands at the tabulated positions."""
    shift_cm1 = np.linspace(250, 1800, 1024)
    bands = 20_000 / (1 + ((shift_cm1[:, None] - BANDS_CM1[substance]) / 4) ** 2)
    return Spectrum(shift_cm1, np.tile(bands.sum(axis=1) + 500, (_ACQUISITIONS, 1)))


def emulated_blank(side: int = 640, radius: float = 260.0) -> Photo:
    """Evenly lit, since the photos that are replayed later owe nothing to the emulated lamp."""
    y, x = (np.ogrid[:side, :side][axis] + 0.5 - side / 2 for axis in (0, 1))
    inside = np.maximum(radius - np.hypot(x, y), 0.04 * radius - np.hypot(x, y + MARK_DISTANCE * radius))
    return Photo((20 + 180 * np.clip(inside + 0.5, 0, 1)).astype(np.uint8))
