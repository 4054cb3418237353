"""Lays a recorded spectrum on an emulated detector, so that a correct driver gets it back."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_FILL = 0.75  # of the detector's range
_DARK_CURRENT = 300.0
_MAX_MISFIT = 0.005  # pixels


@dataclass(frozen=True, eq=False)
class Scene:
    wavelength_coefficients: tuple[float, ...]
    wavelength_table_nm: tuple[float, ...]  # empty if the coefficients will do
    used_pixels: int  # the spectrum lies on this many, from the first light-sensitive one
    gain: float  # counts for one unit of the recorded spectrum
    dark: Floats  # (pixels,)
    light: Floats  # (acquisitions, pixels), on top of `dark`; negative where a baseline was removed

    def counts(self, acquisition: int, level: float, noise: np.random.Generator | None) -> Floats:
        counts: Floats = self.dark + level * self.light[acquisition % len(self.light)]
        return noise.poisson(np.maximum(counts, 0)).astype(np.float64) if noise else counts


def project(
    shift_cm1: Floats, values: Floats, *, laser_nm: float, pixels: range, full_scale: float, saturate: bool
) -> Scene:
    """`values` is (acquisitions, points); `pixels` numbers the light-sensitive ones.

    Where there are enough pixels, each point gets its own, so that nothing is smoothed.
    """
    used = min(len(shift_cm1), len(pixels))
    numbers = np.arange(pixels.start, pixels.start + used, dtype=np.float64)
    wavelength_nm = 1e7 / (1e7 / laser_nm - shift_cm1)
    if used < len(shift_cm1):
        wavelength_nm, values = _merge_points(wavelength_nm, values, used)
    coefficients = _fit_wavelengths(numbers, wavelength_nm)
    misfit_nm = np.abs(np.polyval(coefficients[::-1], numbers) - wavelength_nm).max()
    # An axis that was rounded, or stitched from several, follows no polynomial.
    table = tuple(wavelength_nm.tolist()) if misfit_nm > _MAX_MISFIT * np.diff(wavelength_nm).min() else ()
    low, high = min(values.min(), 0.0), max(values.max(), 0.0)
    gain = (2.0 if saturate else _FILL) * full_scale / ((high - low) or 1.0)
    light = np.zeros((len(values), len(pixels)))
    light[:, :used] = gain * values
    # Dark current differs from pixel to pixel, so only a dark frame removes it. It is made deep enough
    # to hold the negative values of a baseline-removed spectrum.
    dark = _DARK_CURRENT * (1 + np.arange(len(pixels)) * 0.618 % 1) - gain * low
    return Scene(coefficients, table, used, float(gain), dark, light)


def _merge_points(axis: Floats, values: Floats, count: int) -> tuple[Floats, Floats]:
    """Fewer points over the same range, each the mean of what it covers, so that bands keep their area."""
    points = np.arange(len(axis), dtype=np.float64)
    centres = np.linspace(0, len(axis) - 1, count)
    borders = np.concatenate([[0], (centres[1:] + centres[:-1]) / 2 + 0.5, [len(axis)]])
    areas = [np.interp(borders, np.append(0, points + 1), np.append(0, row.cumsum())) for row in values]
    return np.interp(centres, points, axis), np.diff(areas) / np.diff(borders)


def _fit_wavelengths(numbers: Floats, wavelength_nm: Floats) -> tuple[float, ...]:
    fitted = Polynomial.fit(numbers, wavelength_nm, min(5, len(numbers) - 1)).convert()
    return tuple(fitted.coef.astype(np.float32).tolist())  # as an instrument stores them
