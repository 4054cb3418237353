"""Measuring a spectrum's axis error against the training cohort's mean spectrum.

A classifier readily learns band positions to a fraction of a cm⁻¹, which tells instruments and days apart
rather than people. Undoing the error first takes that cue away.
"""

import numpy as np

from models.assays.spectrum.baseline import Baseline
from models.records.samples import Floats

MAX_ERROR_CM1 = 10.0
_STEP_CM1 = 0.5
_BLUR_CM1 = 3.0
_NEIGHBOURS = np.array([[-1], [0], [1]])
_TAPER_CM1 = 30.0  # bands slide in and out at the ends, so those count for nothing


class Aligner:
    def __init__(self, centres_cm1: Floats, template: Floats, baseline: Baseline) -> None:
        self._errors_cm1 = np.arange(-MAX_ERROR_CM1 - _STEP_CM1, MAX_ERROR_CM1 + 1.5 * _STEP_CM1, _STEP_CM1)
        from_end = np.minimum(centres_cm1 - centres_cm1[0], centres_cm1[-1] - centres_cm1)
        bands = (template - baseline.smooth(template)) * np.clip(
            (from_end - MAX_ERROR_CM1) / _TAPER_CM1, 0, 1
        )
        # Each trial error has a copy of the bands, moved by blurring with a Gaussian that is off centre.
        bin_cm1 = centres_cm1[1] - centres_cm1[0]
        blur_cm1 = max(_BLUR_CM1, 0.75 * bin_cm1)
        reach = int((MAX_ERROR_CM1 + 5 * blur_cm1) / bin_cm1)
        lags_cm1 = np.arange(reach, -reach - 1, -1) * bin_cm1
        blurs = np.exp(-0.5 * ((lags_cm1 - self._errors_cm1[:, None]) / blur_cm1) ** 2)
        copies = blurs @ np.lib.stride_tricks.sliding_window_view(np.pad(bands, reach), len(lags_cm1)).T
        copies -= baseline.smooth(copies)  # blind to fluorescence, so they match raw bins
        self._copies = (copies / np.maximum(np.linalg.norm(copies, axis=1, keepdims=True), 1e-300)).T.copy()

    def __call__(self, binned: Floats) -> Floats:
        """(rows, bins) -> (rows, 1): how far above their usual shifts each row's bands lie, in cm⁻¹."""
        match = binned.dot(self._copies)
        best = match[:, 1:-1].argmax(axis=1) + 1
        below, at, above = match[np.arange(len(match)), best + _NEIGHBOURS]
        # The top of the parabola through the best match and its neighbours, at most a step away.
        lean = above - below
        vertex = lean / np.maximum(2 * (2 * at - below - above), np.abs(lean) + 1e-300)
        return np.asarray(self._errors_cm1[best] + _STEP_CM1 * vertex)[:, None]
