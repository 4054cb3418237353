"""Spectra as a file holds them, and putting them on an ascending axis of Raman shift."""

from collections.abc import Sequence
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
_USUAL_LASERS_NM = (405, 473, 488, 514, 532, 633, 660, 785, 830, 1064)
_LONGEST_BRIDGED_GAP = 3  # points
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
    names: Sequence[str] = ()  # by spectrum, where each has a column of its own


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
    notes = [*traces.notes, *([] if unit else [UNIT_ASSUMED])]
    if not unit and could_be_nm(traces.x):
        notes.append("Its values could also be wavelengths. If they are, give --x-unit nm and --laser-nm.")
    if is_overruled := traces.technique and options.x_unit == SHIFT:
        notes.append(f"The file says {traces.technique!r}, and was read as Raman because of --x-unit cm-1.")
    technique = None if is_overruled else traces.technique
    return replace(traces, unit=unit or SHIFT, laser_nm=laser_nm, technique=technique, notes=tuple(notes))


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


def could_be_nm(x: Floats) -> bool:
    """Whether these are the wavelengths of the light that one of the usual lasers scatters."""
    low, high = x.min(), x.max()
    return any(
        0.97 * laser < low < 1.15 * laser and high < 1e7 / (1e7 / laser - 4500) for laser in _USUAL_LASERS_NM
    )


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
        raise InputError(
            f"it is not a Raman spectrum: the file says {traces.technique!r} (--x-unit cm-1 overrules it)",
            "not_raman",
        )
    if unit == PIXEL:
        coefficients = options.pixel_to_shift or options.pixel_to_nm
        if not coefficients:
            raise InputError(
                "its axis is in pixels and needs a calibration: give --pixel-to-shift, --pixel-to-nm "
                "or --axis (or --x-unit cm-1, if the values are Raman shifts already)",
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


def measured_points(y: Floats, bridge: bool) -> Bools:
    """Leaves out empty rows at the ends and, if `bridge`, the odd one between. Longer gaps stay, as NaN."""
    filled = np.flatnonzero(np.isfinite(y).any(axis=0))
    if len(filled) < MIN_POINTS:
        return np.ones(y.shape[1], bool)
    keep = np.zeros(y.shape[1], bool)
    if bridge and np.diff(filled).max() <= _LONGEST_BRIDGED_GAP + 1:
        keep[filled] = True
    else:
        keep[filled[0] : filled[-1] + 1] = True
    return keep
