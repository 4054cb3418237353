"""From an instrument's pixels to a model's bins."""

import numpy as np

from models.samples import Floats

_FAR_CM1 = 50.0  # beyond any bin that the axis check and the alignment allow


class Resampler:
    """Averages the pixels that each bin covers, so that no band's area is lost and noise is not aliased.

    A bin that lies beyond the axis takes the value of the last pixel.
    """

    def __init__(self, shift_cm1: Floats) -> None:
        between = (shift_cm1[1:] + shift_cm1[:-1]) / 2
        self._borders = np.concatenate([[shift_cm1[0] - _FAR_CM1], between, [shift_cm1[-1] + _FAR_CM1]])
        self._widths = np.diff(self._borders)

    def __call__(self, counts: Floats, edges_cm1: Floats) -> Floats:
        """(rows, pixels) -> (rows, bins). The evenly spaced edges are shared, or one set for each row."""
        pixel = self._borders[1:-1].searchsorted(edges_cm1)
        at = pixel + np.arange(0, counts.size, counts.shape[1])[:, None]
        area = (counts * self._widths).cumsum(axis=1).take(at)
        area -= counts.take(at) * (self._borders[1:][pixel] - edges_cm1)
        return np.asarray((area[:, 1:] - area[:, :-1]) / (edges_cm1.flat[1] - edges_cm1.flat[0]))
