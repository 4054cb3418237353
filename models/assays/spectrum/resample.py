"""From an instrument's pixels to a model's bins."""

from collections.abc import Callable

import numpy as np

from models.records.samples import Floats

_FAR_CM1 = 50.0  # beyond any bin that the axis check and the alignment allow


class Resampler:
    """Averages the pixels that each bin covers, so that no band's area is lost and noise is not aliased.

    A bin that lies beyond the axis takes the value of the last pixel.
    """

    def __init__(self, shift_cm1: Floats) -> None:
        borders = (shift_cm1[1:] + shift_cm1[:-1]) / 2
        self._ends = np.append(borders, shift_cm1[-1] + _FAR_CM1)
        self._widths = np.diff(self._ends, prepend=shift_cm1[0] - _FAR_CM1)

    def __call__(self, counts: Floats) -> Callable[[Floats], Floats]:
        """For (rows, pixels), what takes evenly spaced edges, shared or a set for each row, to (rows, bins)."""
        areas = (counts * self._widths).cumsum(axis=1)
        starts = np.arange(0, counts.size, counts.shape[1])[:, None]

        def between(edges_cm1: Floats) -> Floats:
            pixel = self._ends[:-1].searchsorted(edges_cm1)
            at = pixel + starts
            area = areas.take(at) - counts.take(at) * (self._ends.take(pixel) - edges_cm1)
            return np.asarray((area[:, 1:] - area[:, :-1]) / (edges_cm1.item(1) - edges_cm1.item(0)))

        return between
