"""Which Raman bands drove a decision.

A linear sketch of the model proposes a few bands. Each is then replaced in turn by the training mean, and the
model itself says how much of the leading class's margin goes with it.
"""

from collections.abc import Sequence

import numpy as np

from models.assays.recipe import Arrays, Features, ScoreRows
from models.records.explanation import Band, Explanation
from models.records.samples import Floats, Ints

_HALF_BAND_CM1 = 14.0
_PROPOSED = 4
_REPORTED = 3
_BATCH_TESTS = 64


def explain_bands(
    centres_cm1: Floats, arrays: Arrays, score_rows: ScoreRows, features: Sequence[Features], leaders: Ints
) -> list[Explanation]:
    reach = int(_HALF_BAND_CM1 / (centres_cm1.item(1) - centres_cm1.item(0)))
    explanations: list[Explanation] = []
    for start in range(0, len(features), _BATCH_TESTS):
        tests, led = features[start : start + _BATCH_TESTS], leaders[start : start + _BATCH_TESTS].tolist()
        variants = np.empty((len(tests), 1 + _PROPOSED, len(centres_cm1)), np.float32)
        proposals = []
        for rows, test, leader in zip(variants, tests, led, strict=True):
            rows[:] = test.rows if len(test.rows) == 1 else test.rows.mean(axis=0)
            peaks = _blank_bands(rows, arrays["mean"], arrays["sketch"][leader], reach)
            proposals.append([(round(centres_cm1.item(peak)), intensity) for peak, intensity in peaks])
        scores = score_rows(variants.reshape(-1, len(centres_cm1))).reshape(len(tests), 1 + _PROPOSED, -1)
        explanations += map(_describe, proposals, scores.tolist(), led)
    return explanations


def _blank_bands(rows: Floats, mean: Floats, sketch: Floats, reach: int) -> list[tuple[int, str]]:
    """In copies of one spectrum, blanks one promising band in each row after the first; returns the bands."""
    departure = rows[0] - mean
    promise = departure * sketch
    peaks = []
    for row in rows[1:]:
        peak = int(promise.argmax())
        promise[max(peak - 2 * reach, 0) : peak + 2 * reach + 1] = -np.inf
        band = slice(max(peak - reach, 0), peak + reach + 1)
        row[band] = mean[band]
        peaks.append((peak, "high" if departure.item(peak) > 0 else "low"))
    return peaks


def _describe(proposed: list[tuple[int, str]], scores: list[list[float]], leader: int) -> Explanation:
    whole, *blanked = (row[leader] - sum(row) / len(row) for row in scores)
    shares = {
        band: (whole - margin) / max(whole, 1e-9) for band, margin in zip(proposed, blanked, strict=True)
    }
    bands = [
        Band(shift_cm1=shift_cm1, intensity=intensity, share=round(share, 3))
        for (shift_cm1, intensity), share in sorted(shares.items(), key=lambda item: -item[1])[:_REPORTED]
        if 0.001 <= share < np.inf
    ]
    listed = ", ".join(f"{band.shift_cm1} {band.intensity}" for band in bands)
    return Explanation(
        summary=f"Bands (cm⁻¹): {listed}" if bands else "No single band stands out", bands=bands
    )
