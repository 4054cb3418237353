"""How well the metadata alone predicts the label, out of fold, on the model's own subject folds."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from models.records.samples import Floats, Ints
from training.evaluate.cases import Cases
from training.evaluate.factors import Factor
from training.metrics.confidence import balanced_accuracy, beats_chance

FALSE_ALARMS = 0.01  # nominal, over all of a cohort's columns
RIVAL_SHARE = 0.75  # of the model's lead over chance, from which a column does about as well
_STEPS = 40  # the quantiles that a number is smoothed over

# A "rival" does about as well as the model or better; one that is "linked" beats chance but trails the model.
Standing = Literal["rival", "linked", "unrelated"]


@dataclass(frozen=True)
class Predictor:
    column: str | None  # None for all columns together
    balanced_accuracy: float
    standing: Standing


@dataclass(frozen=True)
class Confounding:
    model: float  # its balanced accuracy on the same tests
    chance: float
    predictors: list[Predictor]  # the best first


def check_confounding(cases: Cases) -> Confounding | None:
    """None if there is no column to try, or fewer than two classes to tell apart."""
    keep = cases.valid & cases.known
    present, labels = np.unique(cases.labels[keep], return_inverse=True)
    if not cases.factors or len(present) < 2:
        return None
    groups, folds = cases.groups[keep], cases.folds[keep]
    model, chance = balanced_accuracy(cases.labels[keep], cases.guesses[keep]), 1 / len(present)
    # A value that the other folds lack says nothing, and must then score as a guess does.
    tie_breaks = np.random.default_rng(0).random((len(labels), len(present))) * 1e-9

    def score(evidence: Floats) -> float:
        return balanced_accuracy(labels, (evidence + tie_breaks).argmax(axis=1))

    evidence: dict[str | None, Floats] = {}
    trials = 0
    for factor in cases.factors:
        readings = [
            _out_of_fold(codes[keep], blur, labels, groups, folds) for codes, blur in _readings(factor)
        ]
        evidence[factor.name] = max(readings, key=score)
        trials += len(readings)
    if len(evidence) > 1:
        evidence[None] = np.sum(list(evidence.values()), axis=0)
        trials += 1
    # `beats_chance` tests at 5%. Supposing fewer subjects turns that into Bonferroni's stricter level.
    strict = NormalDist().inv_cdf(1 - FALSE_ALARMS / trials)
    shrink = (NormalDist().inv_cdf(0.95) / strict) ** 2
    predictors = []
    for column, logits in evidence.items():
        accuracy = score(logits)
        real = beats_chance(labels, (logits + tie_breaks).argmax(axis=1), groups, shrink)
        rivals = accuracy - chance >= RIVAL_SHARE * (model - chance)
        standing: Standing = ("rival" if rivals else "linked") if real else "unrelated"
        predictors.append(Predictor(column, accuracy, standing))
    return Confounding(model, chance, sorted(predictors, key=lambda item: -item.balanced_accuracy))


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
