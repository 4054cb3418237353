"""Lays a recorded spectrum on an emulated detector, so that a correct driver gets it back."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_FILL = 0.75  # of the detector's range
_DARK_CURRENT = 300.0


@dataclass(frozen=True, eq=False)
class Scene:
    wavelength_coefficients: tuple[float, ...]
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
    numbers = np.arange(used) + float(pixels.start)
    wanted_cm1 = np.interp(np.linspace(0, len(shift_cm1) - 1, used), np.arange(len(shift_cm1)), shift_cm1)
    coefficients = _fit_wavelengths(numbers, 1e7 / (1e7 / laser_nm - wanted_cm1))
    actual_cm1 = 1e7 / laser_nm - 1e7 / np.polyval(coefficients[::-1], numbers)
    low, high = min(values.min(), 0.0), max(values.max(), 0.0)
    gain = (2.0 if saturate else _FILL) * full_scale / ((high - low) or 1.0)
    light = np.zeros((len(values), len(pixels)))
    light[:, :used] = [gain * np.interp(actual_cm1, shift_cm1, row) for row in values]
    # Dark current differs from pixel to pixel, so only a dark frame removes it. It is made deep enough
    # to hold the negative values of a baseline-removed spectrum.
    dark = _DARK_CURRENT * (1 + np.arange(len(pixels)) * 0.618 % 1) - gain * low
    return Scene(coefficients, used, float(gain), dark, light)


def _fit_wavelengths(numbers: Floats, wavelength_nm: Floats) -> tuple[float, ...]:
    weights = np.ones(len(numbers))
    weights[[0, -1]] = 1e3  # the range must come back whole
    fitted = Polynomial.fit(numbers, wavelength_nm, min(5, len(numbers) - 1), w=weights).convert()
    return tuple(fitted.coef.astype(np.float32).tolist())  # as an instrument stores them
