"""Spectra as a file holds them, and putting them on an ascending axis of Raman shift."""

from dataclasses import dataclass, replace

import numpy as np

from models.errors import InputError
from models.io.readers.limits import MAX_ROWS, check_limit
from models.io.readers.options import LASER_RANGE_NM, NM, PIXEL, SHIFT, ReadOptions
from models.records.samples import Bools, Floats

MIN_POINTS = 2
UNIT_ASSUMED = "The axis has no unit, and was assumed to be Raman shift (cm-1); --x-unit overrides that."
# Raman bands end near 4,200 cm-1, and instruments not far past 10,000. Absolute wavenumbers start above this.
_HIGHEST_FIRST_SHIFT = 4500
_HIGHEST_SHIFT = 20_000
_DETECTOR_PIXELS = (256, 512, 1024, 1044, 2048, 3648, 4096)


@dataclass(frozen=True, eq=False)
class Traces:
    x: Floats  # (points,), finite, in the file's order
    y: Floats  # (spectra, points)
    unit: str | None = None  # SHIFT, NM, PIXEL, or the file's name for another; None if it gives none
    laser_nm: float | None = None
    technique: str | None = None  # what it measures, if the file says that is not Raman scattering
    saturated: Bools | None = None  # by spectrum
    notes: tuple[str, ...] = ()


def settle(traces: Traces, options: ReadOptions) -> Traces:
    """With the user's word, or else the convention, in place of what the file leaves out."""
    if len(traces.x) < MIN_POINTS or not len(traces.y):
        raise InputError("it holds no spectrum", "empty")
    check_limit(len(traces.x), MAX_ROWS, "points")
    if not np.isfinite(traces.x).all() or traces.x.min() == traces.x.max():
        raise InputError("its axis is damaged", "damaged")
    laser_nm = options.laser_nm or traces.laser_nm
    if laser_nm and not LASER_RANGE_NM[0] <= laser_nm <= LASER_RANGE_NM[1]:
        laser_nm = None
    unit = options.x_unit or traces.unit
    if unit is None and is_index(traces.x) and len(traces.x) in _DETECTOR_PIXELS:
        unit = PIXEL
    notes = traces.notes if unit else (*traces.notes, UNIT_ASSUMED)
    return replace(traces, unit=unit or SHIFT, laser_nm=laser_nm, notes=notes)


def on_shift_axis(traces: Traces, options: ReadOptions) -> tuple[Floats, Floats]:
    """(strictly ascending shifts, counts). Raises InputError, saying what is missing."""
    with np.errstate(all="ignore"):
        shifts = _shifts(traces, options)
    if not could_be_shift(shifts):
        raise InputError(
            f"its axis would run from {shifts.min():.6g} to {shifts.max():.6g} cm-1, which is no Raman shift; "
            "check --x-unit and any calibration",
            "not_raman",
        )
    steps = np.diff(shifts)
    if (steps > 0).all():
        return shifts, traces.y
    if (steps < 0).all():
        return shifts[::-1].copy(), traces.y[:, ::-1]
    order = np.argsort(shifts, kind="stable")
    distinct, starts, repeats = np.unique(shifts[order], return_index=True, return_counts=True)
    if len(distinct) < 0.75 * len(shifts):
        raise InputError(
            "its axis repeats the same values; check the separator and decimal mark", "ambiguous"
        )
    with np.errstate(all="ignore"):
        return distinct, np.add.reduceat(traces.y[:, order], starts, axis=1, dtype=float) / repeats


def could_be_shift(x: Floats) -> bool:
    return bool(x.min() < _HIGHEST_FIRST_SHIFT and np.abs(x).max() < _HIGHEST_SHIFT)


def is_index(x: Floats) -> bool:
    return len(x) > 1 and x[0] in (0, 1) and bool((np.diff(x) == 1).all())


def is_ordered(x: Floats) -> bool:
    """Whether the values run one way, but for the odd slip that stitched and rounded axes have."""
    steps = np.diff(x[np.isfinite(x)])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return max(rises, falls) > max(0.7 * len(steps), 9 * min(rises, falls) - 1)


def _shifts(traces: Traces, options: ReadOptions) -> Floats:
    x, unit = np.asarray(traces.x, float), traces.unit
    if traces.technique:
        raise InputError(f"it is not a Raman spectrum: the file says {traces.technique!r}", "not_raman")
    if unit == PIXEL:
        coefficients = options.pixel_to_shift or options.pixel_to_nm
        if not coefficients:
            raise InputError(
                "its axis is in pixels and needs a calibration: give --pixel-to-shift or --pixel-to-nm "
                "(or --x-unit cm-1, if the values are Raman shifts already)",
                "needs_calibration",
            )
        x, unit = np.polyval(coefficients[::-1], x), NM if options.pixel_to_nm else SHIFT
        if not is_ordered(x):
            raise InputError("the pixel calibration turns back on itself", "needs_calibration")
    if unit == NM:
        if not traces.laser_nm:
            raise InputError(
                "its axis is in nm, and the laser wavelength is missing: give --laser-nm", "needs_laser"
            )
        return np.asarray(1e7 / traces.laser_nm - 1e7 / x)
    if unit != SHIFT:
        raise InputError(
            f"its axis is labelled {unit!r}, and Raman shift, nm or pixels are needed; "
            "if the label is wrong, give --x-unit",
            "not_raman",
        )
    return x
