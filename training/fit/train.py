"""From a cohort to a validated bundle.

The whole procedure (tuning, fitting, calibration, thresholds) is run once on all subjects for the bundle, and once
without each fifth of them. The figures come from those fifths, analysed by the path that the device runs.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module

import numpy as np
from msgspec import structs

from models.analysis.bundle import Bundle
from models.analysis.manifest import Evaluation, TrainOptions
from models.analysis.model import Model
from models.assays.recipe import Features
from models.errors import InputError
from models.records import identity
from models.records.codes import Rejection, describe
from models.records.record import Record
from models.records.samples import Assay, Bools, Floats, Ints
from training.data.cohort import MIN_SUBJECTS_A_CLASS, Cohort
from training.data.extraction import extract_cohort
from training.data.folds import subject_folds
from training.fit.card import model_card
from training.fit.drift import drift_measures, fit_charts
from training.fit.export import export
from training.fit.thresholds import Evidence, guess_evenly
from training.fit.trainer import Fit, Trainer, TrainingSet
from training.metrics.confidence import beats_chance
from training.metrics.headline import headline_figures
from training.workers import run_jobs

_HEALTHY_NAMES = ("healthy", "control", "ctrl", "normal", "d0")


@dataclass(frozen=True, eq=False)
class Trained:
    """The arrays and sequences have one item for each of the cohort's tests."""

    data: bytes  # the bundle file
    model: Model
    extracted: Sequence[Features | Rejection]
    folds: Ints  # -1 for a test that the input checks rejected
    held_out: Sequence[Record]  # from the model that never saw the test's subject
    log_probabilities: Floats  # likewise, even where the fitted checks made the test invalid; else NaN
    training_errors: Sequence[int]  # by fold: its model's mistakes on the tests it was fitted to


@dataclass(frozen=True, eq=False)
class _Task:
    """What every fold needs. It leaves the cohort behind, which is large to send to a worker."""

    trainer: Trainer
    data: TrainingSet
    assay: Assay
    classes: tuple[str, ...]
    simulated: bool
    options: TrainOptions


@dataclass(frozen=True, eq=False)
class _Fitted:
    bundle: Bundle
    fit: Fit
    evidence: Evidence


@dataclass(frozen=True, eq=False)
class _Validated:
    records: list[Record]
    log_probabilities: Floats
    even_guesses: Ints
    training_errors: int


def train(
    cohort: Cohort, options: TrainOptions, extracted: Sequence[Features | Rejection] | None = None
) -> Trained:
    """`extracted` reuses the features of an earlier run with the same cohort and recipe."""
    trainer = make_trainer(cohort, options)
    healthy = find_healthy(cohort.classes, options.healthy)
    extracted = extracted or extract_cohort(cohort, trainer.recipe)
    sound = np.array([isinstance(item, Features) for item in extracted])
    _require_enough_subjects(cohort, extracted, sound)
    features = [item for item in extracted if isinstance(item, Features)]
    data = TrainingSet(features, cohort.labels[sound], cohort.groups[sound], len(cohort.classes), healthy)
    folds = np.full(len(extracted), -1)
    folds[sound] = subject_folds(data.labels, data.groups, options.seed)

    task = _Task(trainer, data, cohort.assay, cohort.classes, cohort.simulated, options)
    parts = [None, *(folds[sound] == fold for fold in range(folds.max() + 1))]
    final, *rest = run_jobs(partial(_run, task), parts, "Fitting and validating", light=trainer.is_quick)
    assert isinstance(final, _Fitted)
    validated = [part for part in rest if isinstance(part, _Validated)]

    rejected = [item for item in extracted if isinstance(item, Rejection)]
    invalid = Model(final.bundle).decide(rejected, [cohort.simulated] * len(rejected))
    by_fold = [iter(records) for records in (*(part.records for part in validated), invalid)]
    held_out = [next(by_fold[fold]) for fold in folds]
    log_probabilities = np.full((len(extracted), data.class_count), np.nan)
    even_guesses = np.zeros_like(folds)
    for fold, part in enumerate(validated):
        log_probabilities[folds == fold], even_guesses[folds == fold] = (
            part.log_probabilities,
            part.even_guesses,
        )

    bundle = final.bundle
    above_chance = beats_chance(data.labels, even_guesses[sound], data.groups)
    if not above_chance:
        bundle = replace(bundle, policy=replace(bundle.policy, min_log_odds=(None,) * data.class_count))
    answers = [
        name for name, at in zip(cohort.classes, bundle.policy.min_log_odds, strict=True) if at is not None
    ]
    evaluation = Evaluation(
        subjects=len(set(cohort.subjects)),
        target_accuracy=options.target_accuracy,
        beats_chance=above_chance,
        answered_classes=tuple(answers),
    )
    if not answers:
        # The figures describe the model that ships, even if some fold's thresholds were more hopeful.
        held_out = [_withhold(record) for record in held_out]
    evaluation = headline_figures(evaluation, held_out, cohort.classes, cohort.labels, cohort.groups)
    measures = drift_measures(
        final.fit, sound, np.array([record.outcome == "invalid" for record in held_out])
    )
    bundle = replace(
        bundle,
        drift=fit_charts(measures, cohort.labels, cohort.groups),
        evaluation=evaluation,
        card=model_card(bundle, cohort, options, final.fit.chosen),
    )
    content, model = export(bundle, trainer.known_samples(), final.fit.score_rows, features)
    errors = [part.training_errors for part in validated]
    return Trained(content, model, extracted, folds, held_out, log_probabilities, errors)


def make_trainer(cohort: Cohort, options: TrainOptions) -> Trainer:
    """Each assay has a package of its name. It is imported late: only the filter's needs scikit-learn."""
    trainer: Trainer = import_module(f"training.fit.{cohort.assay}.trainer").make_trainer(cohort, options)
    return trainer


def find_healthy(classes: Sequence[str], asked: str | None) -> int | None:
    """The class that was asked for, or else the only one with a usual name for healthy."""
    wanted = _HEALTHY_NAMES if asked is None else (identity.fold(asked),)
    matches = [label for label, name in enumerate(classes) if identity.fold(name) in wanted]
    if asked is not None and not matches:
        raise InputError(f"--healthy {asked}: the cohort has no such label, only {', '.join(classes)}")
    return matches[0] if len(matches) == 1 else None


def _run(task: _Task, held: Bools | None) -> _Fitted | _Validated:
    if held is None:
        return _fit(task, task.data)
    seen, unseen = _subset(task.data, ~held), _subset(task.data, held)
    fitted = _fit(task, seen)
    model = Model(fitted.bundle)
    log_probabilities = model.bundle.policy.believe(model.scores(unseen.features)).log_probabilities
    return _Validated(
        model.decide(unseen.features, [task.simulated] * len(unseen.features)),
        log_probabilities,
        guess_evenly(log_probabilities, seen.labels, seen.groups, task.trainer.calibration),
        int((model.bundle.policy.believe(model.scores(seen.features)).leaders != seen.labels).sum()),
    )


def _fit(task: _Task, data: TrainingSet) -> _Fitted:
    trainer = task.trainer
    fit = trainer.fit(data, task.options.seed)
    evidence = Evidence(fit.out_of_fold, data.labels, data.groups, trainer.calibration)
    bundle = Bundle(
        assay=task.assay,
        method=trainer.method,
        classes=task.classes,
        healthy=None if data.healthy is None else task.classes[data.healthy],
        simulated=task.simulated,
        contains_subjects=trainer.contains_subjects,
        recipe=trainer.recipe,
        capture=trainer.capture,
        policy=evidence.policy(task.options.target_accuracy),
        graph=fit.graph,
        arrays=fit.arrays,
    )
    return _Fitted(bundle, fit, evidence)


def _subset(data: TrainingSet, keep: Bools) -> TrainingSet:
    features = [data.features[at] for at in np.flatnonzero(keep).tolist()]
    return replace(data, features=features, labels=data.labels[keep], groups=data.groups[keep])


def _withhold(record: Record) -> Record:
    if record.probabilities is None:
        return record
    return structs.replace(
        record, outcome="refer", label=None, code="unsupported", message=describe("unsupported")
    )


def _require_enough_subjects(cohort: Cohort, extracted: Sequence[Features | Rejection], sound: Bools) -> None:
    counts = {
        name: len(np.unique(cohort.groups[sound & (cohort.labels == label)]))
        for label, name in enumerate(cohort.classes)
    }
    short = [f"{name} has {count}" for name, count in counts.items() if count < MIN_SUBJECTS_A_CLASS]
    if short:
        codes = Counter(item.code for item in extracted if isinstance(item, Rejection))
        rejected = ", ".join(f"{count} {code}" for code, count in codes.most_common())
        raise InputError(
            f"{cohort.path}: each class needs {MIN_SUBJECTS_A_CLASS} subjects with a valid sample, but "
            + ", ".join(short)
            + (f" (invalid samples: {rejected})" if rejected else "")
        )
