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
    shift_cm1: Floats,
    values: Floats,
    *,
    laser_nm: float,
    pixels: range,
    wavelength_terms: int,
    full_scale: float,
    saturate: bool,
) -> Scene:
    """`values` is (acquisitions, points); `pixels` numbers the light-sensitive ones.

    Each point gets a pixel of its own, so that nothing is smoothed; there must be enough.
    """
    used = len(shift_cm1)
    numbers = np.arange(pixels.start, pixels.start + used, dtype=np.float64)
    wavelength_nm = 1e7 / (1e7 / laser_nm - shift_cm1)
    coefficients = _fit_wavelengths(numbers, wavelength_nm, wavelength_terms)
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


def _fit_wavelengths(numbers: Floats, wavelength_nm: Floats, terms: int) -> tuple[float, ...]:
    fitted = Polynomial.fit(numbers, wavelength_nm, min(terms, len(numbers)) - 1).convert()
    return tuple(fitted.coef.astype(np.float32).tolist())  # as an instrument stores them
