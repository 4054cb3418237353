"""Cosmic-ray spikes, told from narrow bands by their shape: a band has a foot, and a spike has none."""

from collections.abc import Iterator

import numpy as np

from models.records.samples import Bools, Floats

_NOISE_LAG_CM1 = 2.4  # far enough apart that resampling, which blends neighbours, hardly changes the estimate
_MEDIAN_TO_SIGMA = 1 / (0.6745 * 6**0.5)  # for the second differences of Gaussian noise
_NOISE_ALLOWANCE = 4.0  # sigmas
_FOOT_ALLOWANCE = 2.0  # a 6 cm⁻¹ Lorentzian rises 1.2 times the height of its foot above that foot
_FADE = 1 / 8  # how fast the allowance is withdrawn from a pixel that exceeds it
_CLIFF_SIGMAS = 25.0
_CLIFF_RATIO = 8.0
_CLIFF_MAX_STEP_CM1 = 2.5  # on a coarser axis a real band can rise within a pixel


def pixel_noise(counts: Floats, step_cm1: float) -> Floats:
    """The standard deviation of each row's noise, (rows, 1)."""
    lag = min(max(round(_NOISE_LAG_CM1 / step_cm1), 1), counts.shape[1] // 4)
    slope = counts[:, lag:] - counts[:, :-lag]
    bend = np.abs(slope[:, lag:] - slope[:, :-lag])
    middle = bend.shape[1] // 2
    bend.partition(middle, axis=1)
    return np.asarray(bend[:, middle, None] * _MEDIAN_TO_SIGMA)


def remove_spikes(counts: Floats, noise: Floats, pixels: int) -> Floats:
    """Removes peaks up to `pixels` wide that have no foot; then dips, as a spike in a dark frame leaves.

    No pixel is ever declared a spike or not: the result varies continuously with the counts, so the same
    sample on another axis gives nearly the same features.
    """
    for _ in ("peaks", "dips"):
        body, wider = _openings(counts, (pixels + 1, 2 * pixels + 3))
        allowance = _FOOT_ALLOWANCE * (body - wider) + _NOISE_ALLOWANCE * noise
        excess = np.maximum(counts - body - allowance, 0)
        counts = excess + np.minimum(_FADE * excess, allowance) - counts  # mended, and upside down
    return counts


def has_cliff(counts: Floats, noise: Floats, signal: Floats, step_cm1: float) -> Bools:
    """Whether each row jumps within one pixel, as a spike too wide to remove does and no band can."""
    if step_cm1 > _CLIFF_MAX_STEP_CM1:
        return np.zeros(len(counts), bool)
    jump = np.abs(counts[:, 1:] - counts[:, :-1])
    least = np.maximum(_CLIFF_SIGMAS * noise, signal[:, None] / 2)  # rounded, smooth counts show no noise
    if not (jump > least).any():  # nearly always
        return np.zeros(len(counts), bool)
    limit = _CLIFF_RATIO * np.maximum(jump[:, 2:], jump[:, :-2]) + least
    return np.asarray((jump[:, 1:-1] > limit).any(axis=1))


def _openings(rows: Floats, widths: tuple[int, ...]) -> Iterator[Floats]:
    """For each of the ascending widths, the rows with every peak cut down to where it is that wide."""
    margin, pixels = widths[-1] - 1, rows.shape[1]
    floors, covered = np.empty((len(rows), pixels + 2 * margin)), 1
    floors.fill(-np.inf)  # so that only whole windows count
    floors[:, margin:-margin] = rows
    for width in widths:
        floors, covered = _slide(np.minimum, floors, width, covered), width
        yield _slide(np.maximum, floors[:, margin + 1 - width : margin + pixels], width)


def _slide(extreme: np.ufunc, rows: Floats, width: int, covered: int = 1) -> Floats:
    """The extreme of every whole window, by doubling, from those of windows that are `covered` wide."""
    while covered < width:
        stride = min(covered, width - covered)
        rows = extreme(rows[:, stride:], rows[:, :-stride])
        covered += stride
    return rows
