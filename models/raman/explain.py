"""Which Raman bands drove a decision.

A linear sketch of the model proposes a few bands. Each is then replaced in turn by the training mean, and the
model itself says how much of the leading class's margin goes with it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from models.recipe import Arrays, Features, ScoreRows
from models.samples import Floats, Ints

_HALF_BAND_CM1 = 14.0
_PROPOSED = 5
_REPORTED = 3
_BATCH_TESTS = 128


def explain_bands(
    centres_cm1: Floats, arrays: Arrays, score_rows: ScoreRows, features: Sequence[Features], leaders: Ints
) -> list[dict[str, Any]]:
    explanations = []
    for start in range(0, len(features), _BATCH_TESTS):
        batch = slice(start, start + _BATCH_TESTS)
        rows = np.array(
            [item.rows[0] if len(item.rows) == 1 else item.rows.mean(axis=0) for item in features[batch]]
        )
        explanations += _explain(centres_cm1, arrays, score_rows, rows, leaders[batch])
    return explanations


def _explain(
    centres_cm1: Floats, arrays: Arrays, score_rows: ScoreRows, rows: Floats, leaders: Ints
) -> list[dict[str, Any]]:
    tests, bins = rows.shape
    each = np.arange(tests)
    reach = int(_HALF_BAND_CM1 / (centres_cm1[1] - centres_cm1[0]))
    departure = rows - arrays["mean"]
    promise = departure * arrays["sketch"][leaders]
    positions = np.arange(bins)
    peaks = np.empty((tests, _PROPOSED), int)
    for rank in range(_PROPOSED):
        peaks[:, rank] = peak = promise.argmax(axis=1)
        promise[np.abs(positions - peak[:, None]) <= 2 * reach] = -np.inf
    in_band = np.abs(positions - peaks[..., None]) <= reach
    variants = np.concatenate([rows[:, None], np.where(in_band, arrays["mean"], rows[:, None])], axis=1)
    scores = score_rows(variants.reshape(-1, bins)).reshape(tests, _PROPOSED + 1, -1)
    margins = scores[each, :, leaders] - scores.sum(axis=2) / scores.shape[2]
    shares = (margins[:, :1] - margins[:, 1:]) / np.maximum(margins[:, :1], 1e-9)
    higher = departure[each[:, None], peaks] > 0
    return [
        _describe(*test)
        for test in zip(shares.tolist(), centres_cm1[peaks].tolist(), higher.tolist(), strict=True)
    ]


def _describe(shares: list[float], shifts_cm1: list[float], higher: list[bool]) -> dict[str, Any]:
    ranked = sorted(set(zip(shares, shifts_cm1, higher, strict=True)), reverse=True)
    bands = [
        {"shift_cm1": round(shift_cm1), "intensity": "high" if high else "low", "share": round(share, 3)}
        for share, shift_cm1, high in ranked[:_REPORTED]
        if 0.001 <= share < np.inf
    ]
    listed = ", ".join(f"{band['shift_cm1']} {band['intensity']}" for band in bands)
    return {"summary": f"Bands (cm⁻¹): {listed}" if bands else "No single band stands out", "bands": bands}
