"""Nested validation: each fold is analysed, as a device would analyse it, by a run that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from models.analysis.bundle import Bundle
from models.analysis.decision import Screening
from models.analysis.model import Model
from models.records.codes import describe, describe_result
from models.records.record import Finding, Record
from models.records.samples import Bools, Floats, Ints
from training.fit.findings import tells_sick_from_well
from training.fit.fitting import Fitted, Task, fit_bundle
from training.fit.thresholds import guess_evenly
from training.metrics.confidence import beats_chance, subject_weights
from training.workers import run_jobs


@dataclass(frozen=True, eq=False)
class Validation:
    """Each sequence has one item for each test of the training set, unless it says otherwise."""

    folds: Ints
    records: list[Record]
    log_probabilities: Floats
    training_errors: list[int]  # by fold
    beats_chance: bool


@dataclass(frozen=True, eq=False)
class _HeldOut:
    records: list[Record]
    log_probabilities: Floats
    even_guesses: Ints
    training_errors: int


def fit_and_validate(task: Task) -> tuple[Fitted, Validation]:
    """The run on all subjects, and the figures' runs, which go on beside it."""
    data = task.data
    folds = data.folds(task.options.seed)
    held = [None, *(folds == fold for fold in range(folds.max() + 1))]
    final, *rest = run_jobs(partial(_run, task), held, "Fitting and validating", light=task.trainer.is_quick)
    assert isinstance(final, Fitted)
    parts = [part for part in rest if isinstance(part, _HeldOut)]
    places = np.argsort(np.argsort(folds, kind="stable"))  # of each test, among the folds' tests in turn
    records = [record for part in parts for record in part.records]
    guesses = np.concatenate([part.even_guesses for part in parts])[places]
    above_chance = beats_chance(data.labels, guesses, data.groups, blocks=data.blocks)
    log_probabilities = np.concatenate([part.log_probabilities for part in parts])[places]
    if not above_chance and (asked := task.promise.screening):  # classes on one side may well be alike
        is_sick = ~np.isin(data.labels, asked.negative)
        above_chance = tells_sick_from_well(
            asked.log_odds(log_probabilities), is_sick, data.groups, data.blocks
        )
    if not above_chance:
        final = replace(final, bundle=replace(final.bundle, policy=final.bundle.policy.referring_all()))
    return final, Validation(
        folds,
        [_as_shipped(records[at], final.bundle) for at in places],
        log_probabilities,
        [part.training_errors for part in parts],
        above_chance,
    )


def with_chances(screening: Screening, records: Sequence[Record], labels: Ints, groups: Ints) -> Screening:
    """Adds each finding's predictive value at the stored prevalence, from held-out records."""
    if (prevalence := screening.prevalence) is None:
        return screening
    valid = np.array([record.outcome != "invalid" for record in records])
    is_well, weights = np.isin(labels, screening.negative), subject_weights(groups) * valid
    chances: dict[Finding, float] = {}
    for finding in screening.findings:
        if (given := np.array([record.finding == finding for record in records])).any():
            # We add half a subject to each count, because a few subjects with no errors prove little.
            well, sick = (
                (weights[side & given].sum() + 0.5) / (weights[side].sum() + 1)
                for side in (is_well, ~is_well)
            )
            chances[finding] = float(prevalence * sick / (prevalence * sick + (1 - prevalence) * well))
    return replace(screening, chances=chances)


def _run(task: Task, held: Bools | None) -> Fitted | _HeldOut:
    if held is None:
        return fit_bundle(task, task.data)
    seen, unseen = task.data.take(~held), task.data.take(held)
    model = Model(fit_bundle(task, seen).bundle)
    believe = model.bundle.policy.believe
    log_probabilities = believe(model.scores(unseen.features)).log_probabilities
    return _HeldOut(
        model.decide(unseen.features, [task.simulated] * len(unseen.features)),
        log_probabilities,
        guess_evenly(log_probabilities, seen.labels, seen.groups, task.trainer.calibration),
        int((believe(model.scores(seen.features)).leaders != seen.labels).sum()),
    )


def _as_shipped(record: Record, final: Bundle) -> Record:
    """The figures describe the model that ships, so a fold's result counts only if that model could give it."""
    if record.outcome != "result":
        return record
    screening = final.policy.screening
    finding = record.finding if screening and record.finding in screening.findings else None
    label = record.label if record.label in final.answered_classes else None
    if finding or label:
        return structs.replace(record, label=label, message=describe_result(finding, label))
    return structs.replace(
        record, outcome="refer", finding=None, label=None, code="unsupported", message=describe("unsupported")
    )
