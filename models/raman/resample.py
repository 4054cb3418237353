"""From an instrument's pixels to a model's bins."""

import numpy as np

from models.samples import Floats


class Resampler:
    """Averages the pixels that each bin covers, so that no band's area is lost and noise is not aliased.

    A bin that lies beyond the axis takes the value of the last pixel.
    """

    def __init__(self, shift_cm1: Floats, edges_cm1: Floats) -> None:
        first, last = min(shift_cm1[0], edges_cm1[0]), max(shift_cm1[-1], edges_cm1[-1])
        borders = np.concatenate([[first], (shift_cm1[1:] + shift_cm1[:-1]) / 2, [last]])
        self._pixel_widths = np.diff(borders)
        self._pixel_at_edge = np.searchsorted(borders[:-1], edges_cm1, side="right") - 1
        self._beyond_edge = borders[self._pixel_at_edge + 1] - edges_cm1
        self._bin_widths = np.diff(edges_cm1)

    def __call__(self, counts: Floats) -> Floats:
        """(rows, pixels) -> (rows, bins)."""
        area = (counts * self._pixel_widths).cumsum(axis=1).take(self._pixel_at_edge, axis=1)
        area -= counts.take(self._pixel_at_edge, axis=1) * self._beyond_edge
        return np.asarray((area[:, 1:] - area[:, :-1]) / self._bin_widths)
