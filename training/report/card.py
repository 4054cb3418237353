"""The sections on where the model and the data came from."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.predictions import predictions_csv
from training.evaluate.statistics import Estimate
from training.evaluate.wording import counted, exact_percent, percent, with_interval
from training.report.blocks import Block, Cell, Download, Table, data_uri

MAX_EMBEDDED_BYTES = 2 << 20
MAX_NOTES = 20


def model_card(cases: Cases) -> Iterator[Block]:
    bundle = cases.bundle
    card, figures = bundle.card, bundle.evaluation
    validation = [
        f"{title} {with_interval(Estimate(value, *interval))}"
        for title, value, interval in (
            ("accuracy", figures.accuracy, figures.accuracy_interval),
            ("accuracy of results", figures.accepted_accuracy, figures.accepted_accuracy_interval),
        )
        if value is not None and interval
    ]
    rows: list[list[Cell]] = [
        ["Model", f"{bundle.id}: {bundle.method}, for the {bundle.assay} assay"],
        [
            "Trained on",
            f"{counted(figures.samples, 'sample')} from {counted(figures.subjects, 'subject')}",
        ],
        ["Classes", "; ".join(bundle.classes)],
        ["Validation in training", "; ".join([*validation, f"coverage {percent(figures.coverage)}"])],
        ["Target accuracy", exact_percent(figures.target_accuracy)],
        ["Data fingerprint", card.data_fingerprint],
        ["Seed", str(card.options.seed)],
        ["Recipe", _settings(msgspec.to_builtins(bundle.recipe))],
        ["Tuned settings", _settings(card.tuned)],
        ["Capture", _settings(vars(bundle.capture))],
        ["Versions", _settings(card.versions)],
        ["Limits", " ".join(card.limits)],
    ]
    yield Table("As kept in the bundle", [], rows, prose=True)
    yield Table(
        "Thresholds",
        ["Class", "Training subjects", "Least probability for a result"],
        [
            [
                f"{name} (healthy)" if name == bundle.healthy else name,
                card.subjects_by_class[name],
                _threshold(odds),
            ]
            for name, odds in zip(bundle.classes, bundle.policy.min_log_odds, strict=True)
        ],
        "The bundle is fitted to all training subjects. Its validation used five models, each fitted without a fifth "
        "of them and with thresholds of its own.",
    )


def data(assessment: Assessment) -> Iterator[Block]:
    cohort = assessment.cases.cohort
    if not (assessment.trained or assessment.overlap.unchecked or assessment.overlap.seen.any()):
        yield "No subject code or sample of this cohort is among those that the model was trained on."
    for note in cohort.notes[:MAX_NOTES]:
        yield note.replace(str(cohort.path), cohort.path.name)
    if len(cohort.notes) > MAX_NOTES:
        yield f"{len(cohort.notes) - MAX_NOTES:,} more notes were printed by the command."
    yield "This report holds subject codes, labels and metadata: share it as you would the cohort."
    if len(content := predictions_csv(assessment)) <= MAX_EMBEDDED_BYTES:
        yield Download("predictions.csv", data_uri("text/csv", content))
    else:
        yield "The predictions for each sample are too many to keep in this file: --predictions FILE writes them."


def _threshold(log_odds: float | None) -> str:
    return "always referred" if log_odds is None else percent(1 / (1 + math.exp(-log_odds)))


def _settings(settings: Mapping[str, Any]) -> str | None:
    return (
        "; ".join(f"{name} {_setting(value)}" for name, value in settings.items() if value is not None)
        or None
    )


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return f"({_settings(value)})"
    if isinstance(value, list | tuple):
        return ", ".join(map(_setting, value)) if 0 < len(value) <= 6 else f"of {len(value)} values"
    return f"{value:g}" if isinstance(value, float) else str(value)
