"""From a cohort to a validated bundle.

The whole procedure is run once on all subjects for the bundle, and once without each fold for the figures.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from models.analysis.decision import Screening
from models.analysis.manifest import Evaluation, TrainOptions
from models.analysis.model import Model
from models.assays.recipe import Features
from models.errors import InputError
from models.records.codes import Rejection
from models.records.record import Finding, Record
from models.records.samples import Bools, Floats, Ints
from training.data.cohort import MIN_SUBJECTS_A_CLASS, Cohort
from training.data.extraction import extract_cohort
from training.data.hold_out import choose_hold_out, numbered
from training.data.merge import COHORT_COLUMN
from training.data.pooling import pool
from training.fit.capture import capture_settings
from training.fit.card import model_card
from training.fit.drift import drift_measures, fit_charts
from training.fit.export import export
from training.fit.findings import subjects_needed
from training.fit.fitting import Task
from training.fit.question import find_healthy, screening_question
from training.fit.thresholds import Promise
from training.fit.trainer import Trainer, TrainingSet
from training.fit.validation import fit_and_validate, with_chances
from training.metrics.headline import headline_figures


@dataclass(frozen=True, eq=False)
class Trained:
    """The arrays and sequences have one item for each of the cohort's tests."""

    cohort: Cohort  # as it was trained on, which is after any pooling
    data: bytes  # the bundle file
    model: Model
    extracted: Sequence[Features | Rejection]
    folds: Ints  # -1 for a test that the input checks rejected
    held_out: Sequence[Record]  # from the model that never saw the test's subject
    log_probabilities: Floats  # likewise, even where the fitted checks made the test invalid; else NaN
    training_errors: Sequence[int]  # by fold: its model's mistakes on the tests it was fitted to


def train(
    cohort: Cohort, options: TrainOptions, extracted: Sequence[Features | Rejection] | None = None
) -> Trained:
    """Raises InputError. `extracted` reuses the features of an earlier run with the same cohort and recipe."""
    healthy = find_healthy(cohort.classes, options.healthy)
    screening = screening_question(cohort.classes, healthy, options)
    choose_hold_out(cohort, np.ones(len(cohort.entries), bool), options.hold_out, options.seed)  # fail early
    if options.acquisitions:
        cohort = pool(cohort, options.acquisitions)
    trainer = make_trainer(cohort, options)
    trainer = replace(trainer, capture=capture_settings(trainer.capture, cohort, options))
    extracted = extracted or extract_cohort(cohort, trainer.recipe)
    sound = np.array([isinstance(item, Features) for item in extracted])
    _require_enough_subjects(cohort, extracted, sound)
    hold_out = choose_hold_out(cohort, sound, options.hold_out, options.seed)
    sites = numbered(cohort.metadata[COHORT_COLUMN]) if cohort.merged else None
    data = TrainingSet(
        [item for item in extracted if isinstance(item, Features)],
        cohort.labels[sound],
        cohort.groups[sound],
        len(cohort.classes),
        healthy,
        None if sites is None else sites[sound],
        hold_out.blocks if hold_out else None,
    )
    task = Task(
        trainer=trainer,
        data=data,
        assay=cohort.assay,
        classes=cohort.classes,
        simulated=cohort.simulated,
        options=options,
        promise=Promise(
            options.target_accuracy, screening, _findings(screening, data), _min_acquisitions(data)
        ),
    )
    final, validation = fit_and_validate(task)

    bundle = final.bundle
    rejected = [item for item in extracted if isinstance(item, Rejection)]
    invalid, validated = (
        iter(Model(bundle).decide(rejected, [cohort.simulated] * len(rejected))),
        iter(validation.records),
    )
    held_out = [next(validated if is_sound else invalid) for is_sound in sound]
    folds, log_probabilities = np.full(len(sound), -1), np.full((len(sound), data.class_count), np.nan)
    folds[sound], log_probabilities[sound] = validation.folds, validation.log_probabilities
    evaluation = Evaluation(
        subjects=len(set(cohort.subjects)),
        target_accuracy=options.target_accuracy,
        beats_chance=validation.beats_chance,
        answered_classes=bundle.answered_classes,
        hold_out=hold_out.column if hold_out else None,
    )
    if screening := bundle.policy.screening:
        screening = with_chances(screening, held_out, cohort.labels, cohort.groups)
    measures = drift_measures(
        final.fit, sound, np.array([record.outcome == "invalid" for record in held_out])
    )
    bundle = replace(
        bundle,
        drift=fit_charts(measures, cohort.labels, cohort.groups, sites),
        policy=replace(bundle.policy, screening=screening),
        evaluation=headline_figures(evaluation, held_out, cohort.classes, cohort.labels, cohort.groups),
        card=model_card(bundle, cohort, options, final.fit.chosen),
    )
    content, model = export(bundle, trainer.known_samples(), final.fit.score_rows, data.features)
    return Trained(
        cohort, content, model, extracted, folds, held_out, log_probabilities, validation.training_errors
    )


def make_trainer(cohort: Cohort, options: TrainOptions) -> Trainer:
    """Each assay has a package of its name. It is imported late: only the filter's needs scikit-learn."""
    trainer: Trainer = import_module(f"training.fit.{cohort.assay}.trainer").make_trainer(cohort, options)
    return trainer


def _findings(screening: Screening | None, data: TrainingSet) -> tuple[Finding, ...]:
    """Those whose promise has enough subjects. A fold has fewer, and then uses the strictest threshold it can."""
    if screening is None:
        return ()
    is_well = np.isin(data.labels, screening.negative)
    fewest_sick = min(len(set(data.groups[data.labels == label])) for label in set(data.labels[~is_well]))
    enough: dict[Finding, bool] = {
        "positive": len(set(data.groups[is_well])) >= subjects_needed(screening.specificity),
        "negative": fewest_sick >= subjects_needed(screening.sensitivity),
    }
    return tuple(finding for finding in enough if enough[finding])


def _min_acquisitions(data: TrainingSet) -> int:
    """Two thirds of what nine tests in ten have, at the site with the fewest."""
    sizes = np.array([len(item.rows) for item in data.features])
    usual = min(np.quantile(sizes[data.sites == site], 0.1, method="lower") for site in np.unique(data.sites))
    return math.ceil(2 * int(usual) / 3)


def _require_enough_subjects(cohort: Cohort, extracted: Sequence[Features | Rejection], sound: Bools) -> None:
    if len(cohort.classes) < 2:
        raise InputError(
            f"{cohort.path}: training needs two or more classes, and there is only {cohort.classes[0]!r}"
        )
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
