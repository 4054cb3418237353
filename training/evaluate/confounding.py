"""How well the metadata alone predicts the label, out of fold. Whole subjects are held out."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from models.records.samples import Floats, Ints
from training.data.folds import subject_folds
from training.evaluate.cases import Cases
from training.evaluate.conditions import all_conditions
from training.evaluate.factors import Factor
from training.metrics.confidence import balanced_accuracy, beats_chance

FALSE_ALARMS = 0.01  # nominal, over all of a cohort's columns
RIVAL_SHARE = 0.75  # of the model's lead over chance, from which a column does about as well
MAX_CLASSES = 20  # for the check class by class
_STEPS = 40  # the quantiles that a number is smoothed over

# A "rival" does about as well as the model or better; one that is "linked" beats chance but trails the model.
Standing = Literal["rival", "linked", "unrelated"]


@dataclass(frozen=True)
class Predictor:
    column: str | None  # None for all columns together
    condition: str | None  # what it tells from the rest; None if it predicts the label
    balanced_accuracy: float
    model: float  # the model's, on the same question
    chance: float
    standing: Standing


@dataclass(frozen=True)
class Confounding:
    predictors: list[Predictor]  # of the label; the best first
    by_condition: list[Predictor]  # only the rivals

    def rivals(self) -> list[Predictor]:
        """One for each column; or all columns together, if none does it alone."""
        found: dict[str | None, Predictor] = {}
        for item in (*self.predictors, *self.by_condition):
            if item.standing == "rival":
                found.setdefault(item.column, item)
        return [item for item in found.values() if item.column is not None] or list(found.values())


def check_confounding(cases: Cases) -> Confounding | None:
    """None if there is no column to try, or fewer than two classes to tell apart."""
    keep = cases.valid & cases.known
    judged = cases.take(keep)
    present, labels = np.unique(judged.labels, return_inverse=True)
    if not cases.factors or len(present) < 2:
        return None
    readings = {item.name: [(codes[keep], blur) for codes, blur in _readings(item)] for item in cases.factors}
    # Not the model's folds: those may hold out a whole batch, of which the others then say nothing.
    groups, folds = judged.groups, subject_folds(labels, judged.groups, seed=0)
    model = balanced_accuracy(judged.labels, judged.guesses)
    overall = _predictors(readings, labels, groups, folds, model, None, 1)
    # A column may give one class away, and with it most of the results, and still trail the model overall.
    conditions = all_conditions(cases) if 2 < len(present) <= MAX_CLASSES else []
    rivals = []
    for condition in conditions:
        has = condition.has(judged).astype(int)
        if has.any() and not has.all():
            guesses = (condition.log_odds(judged) > np.log(has.mean() / (1 - has.mean()))).astype(int)
            if beats_chance(has, guesses, groups):  # otherwise there is nothing to explain
                model = max(
                    balanced_accuracy(has, guesses),
                    balanced_accuracy(has, np.isin(judged.guesses, condition.labels).astype(int)),
                )
                found = _predictors(readings, has, groups, folds, model, condition.name, len(conditions))
                found = [item for item in found if item.standing == "rival"]
                rivals += [item for item in found if item.column is not None] or found
    return Confounding(overall, sorted(rivals, key=lambda item: -item.balanced_accuracy))


def _predictors(
    readings: dict[str, list[tuple[Ints, bool]]],
    labels: Ints,
    groups: Ints,
    folds: Ints,
    model: float,
    condition: str | None,
    questions: int,
) -> list[Predictor]:
    """`questions` is how many such sets of labels are tried."""
    chance = 1 / (labels.max() + 1)
    # A value that the other folds lack says nothing, and must then score as a guess does.
    tie_breaks = np.random.default_rng(0).random((len(labels), labels.max() + 1)) * 1e-9

    def score(evidence: Floats) -> float:
        return balanced_accuracy(labels, (evidence + tie_breaks).argmax(axis=1))

    evidence: dict[str | None, Floats] = {}
    for name, ways in readings.items():
        evidence[name] = max((_out_of_fold(*way, labels, groups, folds) for way in ways), key=score)
    trials = sum(map(len, readings.values()))
    if len(evidence) > 1:
        evidence[None] = np.sum(list(evidence.values()), axis=0)
        trials += 1
    # `beats_chance` tests at 5%. Supposing fewer subjects turns that into Bonferroni's stricter level.
    strict = NormalDist().inv_cdf(1 - FALSE_ALARMS / trials / questions)
    shrink = (NormalDist().inv_cdf(0.95) / strict) ** 2
    predictors = []
    for column, logits in evidence.items():
        accuracy = score(logits)
        real = beats_chance(labels, (logits + tie_breaks).argmax(axis=1), groups, shrink)
        rivals = accuracy - chance >= RIVAL_SHARE * (model - chance)
        standing: Standing = ("rival" if rivals else "linked") if real else "unrelated"
        predictors.append(Predictor(column, condition, accuracy, model, float(chance), standing))
    return sorted(predictors, key=lambda item: -item.balanced_accuracy)


def _readings(factor: Factor) -> list[tuple[Ints, bool]]:
    """Each test's code, and whether neighbouring codes are alike. Numbers may be mere names, as a batch's are."""
    if not factor.is_ordered:
        return [(factor.codes, False)]
    measured = ~np.isnan(factor.numbers)
    ranked = np.sort(factor.numbers[measured])
    ranks = sum(np.searchsorted(ranked, factor.numbers, side) for side in ("left", "right")) / 2
    steps = np.where(measured, ranks * _STEPS // len(ranked), _STEPS).astype(int)
    return [(steps, True), (factor.codes, False)]


def _out_of_fold(codes: Ints, blur: bool, labels: Ints, groups: Ints, folds: Ints) -> Floats:
    """(tests, classes): the log-likelihood of each test's code in each class, among the other folds' subjects."""
    weights = 1 / np.bincount(groups)[groups]
    evidence = np.empty((len(labels), labels.max() + 1))
    for fold in np.unique(folds):
        seen = folds != fold
        counts = np.zeros((_STEPS + 1 if blur else codes.max() + 1, evidence.shape[1]))
        np.add.at(counts, (codes[seen], labels[seen]), weights[seen])
        subjects = max(counts.sum(), 1)
        shares = counts / np.maximum(counts.sum(axis=0), 1e-9)
        if blur:  # the last code is for blanks, which have no neighbours
            width = _STEPS * 0.4 * subjects ** (-1 / 3)
            apart = np.subtract.outer(np.arange(_STEPS), np.arange(_STEPS))
            shares[:-1] = np.exp(-0.5 * (apart / width) ** 2) @ shares[:-1]
        evidence[~seen] = np.log(shares + evidence.shape[1] / subjects)[codes[~seen]]
    return evidence
