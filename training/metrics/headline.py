"""The headline figures of a set of records whose true labels are known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.analysis.manifest import Evaluation
from models.records.record import Record
from models.records.samples import Floats, Ints
from training.metrics.confidence import balanced_accuracy, share_interval


def probability_table(records: Sequence[Record], classes: Sequence[str]) -> Floats:
    """(tests, classes), with NaN for an invalid test."""
    unknown = dict.fromkeys(classes, np.nan)
    return np.array([[(record.probabilities or unknown)[name] for name in classes] for record in records])


def headline_figures(
    base: Evaluation, records: Sequence[Record], classes: Sequence[str], labels: Ints, groups: Ints
) -> Evaluation:
    """`base` with the figures of these records."""
    table = probability_table(records, classes)
    valid = ~np.isnan(table[:, 0])
    answered = np.array([record.outcome == "result" for record in records])
    labelled = np.array([record.label is not None for record in records])
    guesses = table.argmax(axis=1)
    right = guesses == labels
    return replace(
        base,
        samples=len(records),
        accuracy=float(right[valid].mean()) if valid.any() else None,
        accuracy_interval=share_interval(right[valid], groups[valid]) if valid.any() else None,
        accepted_accuracy=float(right[labelled].mean()) if labelled.any() else None,
        accepted_accuracy_interval=share_interval(right[labelled], groups[labelled])
        if labelled.any()
        else None,
        balanced_accuracy=balanced_accuracy(labels[valid], guesses[valid]) if valid.any() else None,
        coverage=float(answered.mean()),
        referred=float((valid & ~answered).mean()),
        invalid=float((~valid).mean()),
        invalid_codes=dict(Counter(str(record.code) for record in records if record.outcome == "invalid")),
    )
