"""Finding a shift standard's bands in a spectrum, and the straight line that puts them where they belong."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import Polynomial

from device.quality.runs import Failure
from models.records.samples import Floats, Spectrum

# ASTM E1840 positions (cm⁻¹) of the bands that stand clear of their neighbours at low resolution.
BANDS_CM1 = {
    "polystyrene": (620.9, 795.8, 1001.4, 1031.8, 1155.3, 1450.5, 1602.3),
    "paracetamol": (390.9, 651.6, 797.2, 857.9, 1168.5, 1236.8, 1278.5, 1323.9, 1371.5, 1561.6, 1648.4),
    "cyclohexane": (384.1, 426.3, 801.3, 1028.3, 1157.6, 1266.4, 1444.4),
}
MAX_ERROR_CM1 = 30.0  # a laser nearly 2 nm off
_MIN_BANDS = 4
_MAX_STRETCH = 0.015
_MATCH_CM1 = 4.0
_STEP_CM1 = 0.5
_SMOOTH_CM1 = 1.5
_REACH_CM1 = 25.0  # a peak's height is measured from the lowest points this near
_NOISE_SIGMAS = 5.0
_MIN_CONTRAST = 20.0


@dataclass(frozen=True)
class Match:
    bands_cm1: list[tuple[float, float]]  # (true, measured)
    correction: tuple[float, float]  # true = measured + offset + slope × measured
    error_cm1: float  # of the worst band, as measured
    residual_cm1: float  # of the worst band, once corrected
    height: float  # of the tallest band


def match_standard(spectrum: Spectrum, substance: str) -> Match:
    """Raises Failure unless the spectrum is of this substance."""
    if spectrum.saturated:
        raise Failure("saturated")
    if not np.isfinite(spectrum.counts).all():
        raise Failure("gaps")
    if len(_in_range(spectrum, substance)) < _MIN_BANDS:
        raise Failure("few_bands", substance=substance)
    peaks = _find_peaks(spectrum.shift_cm1, np.median(spectrum.counts, axis=0))
    matches = {name: _match(*peaks, _in_range(spectrum, name)) for name in BANDS_CM1}
    if found := matches[substance]:
        return found
    if other := next((name for name, match in matches.items() if match), None):
        raise Failure("other_standard", other=other, substance=substance)
    raise Failure("no_bands", substance=substance)


def _in_range(spectrum: Spectrum, substance: str) -> Floats:
    low_cm1, high_cm1 = spectrum.shift_cm1[0] + _REACH_CM1, spectrum.shift_cm1[-1] - _REACH_CM1
    return np.array([band for band in BANDS_CM1[substance] if low_cm1 < band < high_cm1])


def _find_peaks(shift_cm1: Floats, counts: Floats) -> tuple[Floats, Floats, float]:
    """The positions and heights of the peaks, tallest first, and the typical size of all else."""
    grid = np.arange(max(shift_cm1[0], 300), min(shift_cm1[-1], 1750), _STEP_CM1)
    even = np.interp(grid, shift_cm1, counts)
    kernel = np.exp(-0.5 * (np.arange(-9, 10) * _STEP_CM1 / _SMOOTH_CM1) ** 2)
    smooth = np.convolve(np.pad(even, 9, "edge"), kernel / kernel.sum(), "valid")
    noise = np.median(np.abs(np.diff(counts, 2))) / 1.65
    reach = round(_REACH_CM1 / _STEP_CM1)
    around = sliding_window_view(smooth, 2 * reach + 1)
    peaks = []
    for at in np.flatnonzero(around[:, reach - 10 : reach + 11].argmax(axis=1) == 10):
        window = around[at]
        height = window[reach] - max(window[:reach].min(), window[reach:].min())
        if height > _NOISE_SIGMAS * noise:
            # The centroid of the top third is steadier than the highest pixel, and ignores shoulders.
            top = window - (window[reach] - height / 3)
            start, stop = reach - (top[reach::-1] <= 0).argmax() + 1, reach + (top[reach:] <= 0).argmax()
            peaks.append((height, np.average(grid[at + start : at + stop], weights=top[start:stop])))
    heights, positions = np.array(sorted(peaks, reverse=True)).reshape(-1, 2).T
    # Troughs, where no band reaches, show how much broad structure lies on the smooth background.
    floor = around.min(axis=1)
    background = Polynomial.fit(grid[reach:-reach], floor, 3)(grid[reach:-reach])
    return positions, heights, float(np.median(np.abs(floor - background)))


def _match(positions: Floats, heights: Floats, clutter: float, bands: Floats) -> Match | None:
    """Nearly every band must be there, and the bands must be most of what is there."""
    if len(bands) < _MIN_BANDS:
        return None
    near = (positions > bands[0] - MAX_ERROR_CM1) & (positions < bands[-1] + MAX_ERROR_CM1)
    positions, heights = positions[near][: 3 * len(bands)], heights[near][: 3 * len(bands)]
    if len(positions) < _MIN_BANDS:
        return None
    offsets = np.arange(-MAX_ERROR_CM1, MAX_ERROR_CM1 + 1)[:, None, None]
    stretches = np.linspace(-_MAX_STRETCH, _MAX_STRETCH, 15)[:, None]
    expected = (bands + offsets + stretches * (bands - bands.mean())).reshape(-1, len(bands))
    distance = np.abs(expected[:, :, None] - positions)
    best = distance[(np.minimum(distance.min(axis=2), _MATCH_CM1) ** 2).sum(axis=1).argmin()]
    found = best.min(axis=1) < _MATCH_CM1
    peaks = best.argmin(axis=1)[found]
    explained = (heights[peaks] ** 2).sum() / (heights**2).sum()
    if found.sum() < max(_MIN_BANDS, 0.8 * len(bands)) or explained < 0.6:
        return None
    # Protein has polystyrene's ring bands too, from phenylalanine, but among broad ones just as tall.
    if heights[peaks].max() < _MIN_CONTRAST * clutter:
        return None
    true, measured = bands[found], positions[peaks]
    slope, offset = np.polyfit(measured, true - measured, 1, w=np.sqrt(heights[peaks])).tolist()
    return Match(
        bands_cm1=list(zip(true.tolist(), measured.round(2).tolist(), strict=True)),
        correction=(offset, slope),
        error_cm1=float(np.abs(true - measured).max()),
        residual_cm1=float(np.abs(true - measured - offset - slope * measured).max()),
        height=float(heights[peaks].max()),
    )
