"""The sections on where the model and the data came from."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from models.analysis.bundle import Bundle
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.predictions import predictions_csv
from training.evaluate.statistics import Estimate
from training.evaluate.wording import counted, exact_percent, listed, percent, with_interval
from training.report.blocks import Block, Cell, Download, Table, data_uri

MAX_EMBEDDED_BYTES = 2 << 20
MAX_NOTES = 20
_SOURCES = (
    "The fractal paper, which the filter assay follows: Xi et al., “Detecting Lung Diseases from Exhaled Aerosols: "
    "Non-Invasive Lung Diagnosis Using Fractal Analysis and SVM Classification”.",
    "The tensor-network paper, which the spectrum assay follows: “Intelligent diagnostic scheme for lung cancer "
    "screening with Raman spectra data by tensor network machine learning”.",
)


def model_card(cases: Cases) -> Iterator[Block]:
    bundle = cases.bundle
    card, figures = bundle.card, bundle.evaluation
    validation = [
        f"{title} {with_interval(Estimate(value, *interval))}"
        for title, value, interval in (
            ("accuracy", figures.accuracy, figures.accuracy_interval),
            ("accuracy of labels", figures.accepted_accuracy, figures.accepted_accuracy_interval),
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
        ["Objections", " ".join(item.message for item in figures.objections) or "None stored"],
        ["Held out", f"Each “{figures.hold_out}”" if figures.hold_out else "Subjects"],
        ["Findings", _findings(bundle)],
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
        ["Class", "Training subjects", "Least probability for a label"],
        [
            [
                f"{name} (healthy)" if name == bundle.healthy else name,
                card.subjects_by_class[name],
                _threshold(odds),
            ]
            for name, odds in zip(bundle.classes, bundle.policy.min_log_odds, strict=True)
        ],
        "The bundle is fitted to all training subjects. Its validation used one model for each fold, fitted without "
        "that fold and with thresholds of its own.",
    )
    yield from _SOURCES


def data(assessment: Assessment) -> Iterator[Block]:
    cohort = assessment.cases.cohort
    overlap = assessment.overlap
    if not (assessment.trained or overlap.unchecked or overlap.seen.any()):
        yield (
            "No subject code or sample of this cohort is among those that the model was trained on."
            if overlap.has_codes
            else "No sample of this cohort is identical to one that the model was trained on. Subjects could not "
            "be compared, since one of the two cohorts has no subject codes."
        )
    for note in cohort.notes[:MAX_NOTES]:
        yield note.replace(str(cohort.path), cohort.path.name)
    if len(cohort.notes) > MAX_NOTES:
        yield f"{len(cohort.notes) - MAX_NOTES:,} more notes were printed by the command."
    yield "This report holds subject codes, labels and metadata: share it as you would the cohort."
    if len(content := predictions_csv(assessment)) <= MAX_EMBEDDED_BYTES:
        yield Download("predictions.csv", data_uri("text/csv", content))
    else:
        yield "The predictions for each sample are too many to keep in this file: --predictions FILE writes them."


def _findings(bundle: Bundle) -> str:
    if not (screening := bundle.policy.screening):
        return "None: it gives labels only"
    limits = (("negative under", screening.negative_below), ("positive over", screening.positive_above))
    rules = [f"{rule} {_threshold(log_odds)}" for rule, log_odds in limits if log_odds is not None]
    return (
        f"By the probability of any class but {listed(bundle.negative, 'or')}: "
        f"{listed(rules or ['none is supported'])}. Sensitivity {exact_percent(screening.sensitivity)}, "
        f"specificity {exact_percent(screening.specificity)}"
    )


def _threshold(log_odds: float | None) -> str:
    return "never named" if log_odds is None else percent((1 + math.tanh(log_odds / 2)) / 2)


def _settings(settings: Mapping[str, Any]) -> str | None:
    return (
        "; ".join(f"{name} {_setting(value)}" for name, value in settings.items() if value not in (None, ()))
        or None
    )


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return f"({_settings(value)})"
    if isinstance(value, list | tuple):
        return ", ".join(map(_setting, value)) if 0 < len(value) <= 6 else f"of {len(value)} values"
    return f"{value:g}" if isinstance(value, float) else str(value)
