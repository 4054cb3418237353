"""The headline figures of a set of records whose true labels are known."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from models.records.record import Record
from models.records.samples import Floats, Ints
from training.metrics.confidence import balanced_accuracy, share_interval


def probability_table(records: Sequence[Record], classes: Sequence[str]) -> Floats:
    """(tests, classes), with NaN for an invalid test."""
    unknown = dict.fromkeys(classes, np.nan)
    return np.array([[(record.probabilities or unknown)[name] for name in classes] for record in records])


def headline_figures(
    records: Sequence[Record], classes: Sequence[str], labels: Ints, groups: Ints
) -> dict[str, Any]:
    """Accuracy judges the likeliest class of every valid test; accepted accuracy judges results alone."""
    table = probability_table(records, classes)
    valid = ~np.isnan(table[:, 0])
    answered = np.array([record.outcome == "result" for record in records])
    guesses = table.argmax(axis=1)
    right = guesses == labels
    figures: dict[str, Any] = {}
    for name, among in (("accuracy", valid), ("accepted_accuracy", answered)):
        figures[name] = float(right[among].mean()) if among.any() else None
        figures[f"{name}_interval"] = (
            list(share_interval(right[among], groups[among])) if among.any() else None
        )
    return figures | {
        "balanced_accuracy": balanced_accuracy(labels[valid], guesses[valid]) if valid.any() else None,
        "coverage": float(answered.mean()),
        "referred": float((valid & ~answered).mean()),
        "invalid": float((~valid).mean()),
        "invalid_codes": dict(Counter(record.code for record in records if record.outcome == "invalid")),
    }
