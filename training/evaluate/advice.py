"""What another question, or more acquisitions in a test, would gain. Both are estimated from held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.analysis.decision import Belief, Screening, disease_log_odds
from models.records.samples import Floats, Ints
from training.evaluate.cases import Cases
from training.evaluate.roc import auc
from training.evaluate.statistics import Estimate, share
from training.fit.findings import finding_thresholds, subjects_needed

WORTH_TRYING = 0.15  # more of the samples with a finding
MAX_CLASSES = 12
_POOLS = (2, 3, 5, 10, 15, 25)
_MOST_SUBJECTS = 0.8


@dataclass(frozen=True)
class OtherQuestion:
    negative: tuple[int, ...]
    coverage: float
    alike: tuple[int, int]  # a class that changes side, and the one across the line that it is most taken for


@dataclass(frozen=True)
class Pooled:
    acquisitions: int  # in each test
    tests: int
    accuracy: Estimate | None
    auc: Estimate | None
    coverage: float | None  # of findings


def better_negative(cases: Cases) -> OtherQuestion | None:
    """Moves one class to the other side, if that gives clearly more findings. Healthy stays.

    Only one, and only a class that the model cannot name. In a row of stages each is like the next, so any
    looser rule would end by calling the sick negative.
    """
    valid, size = cases.only_valid, len(cases.bundle.classes)
    if not (screening := cases.screening) or size > MAX_CLASSES:
        return None

    def coverage(negative: frozenset[int]) -> float:
        return _coverage(valid.log_probabilities, valid.labels, valid.groups, sorted(negative), screening)

    # By class: the other class that it is most taken for. Only a class whose likeness lies across the line may move.
    taken_for = np.eye(size)[valid.labels].T @ np.exp(valid.log_probabilities)
    shares = np.maximum(np.bincount(valid.labels, minlength=size), 1)
    alike = np.where(np.eye(size), -1, taken_for / shares).argmax(axis=1).tolist()
    now = frozenset(screening.negative)
    named = [cases.healthy, *map(cases.bundle.classes.index, cases.bundle.answered_classes)]
    moves = {
        label: coverage(now ^ {label})
        for label in range(size)
        if (label in now) != (alike[label] in now) and label not in named and 0 < len(now ^ {label}) < size
    }
    if not moves:
        return None
    moved = max(moves, key=moves.__getitem__)
    if moves[moved] < coverage(now) + WORTH_TRYING:
        return None
    return OtherQuestion(
        tuple(sorted(now ^ {moved})), moves[moved] * cases.valid.mean(), (moved, alike[moved])
    )


def pooling_gains(cases: Cases) -> list[Pooled]:
    """The same subjects' tests as they are, and then averaged. Empty if too few subjects have repeats."""
    cases = cases.take(cases.valid & cases.known)
    if not len(cases):
        return []
    _, owner, sizes = np.unique(
        np.c_[cases.groups, cases.labels], axis=0, return_inverse=True, return_counts=True
    )
    if not (pools := [count for count in _POOLS if (sizes >= count).mean() >= _MOST_SUBJECTS]):
        return []
    each = int(np.median([len(cases.features(at).rows) for at in range(len(cases))]))
    order = np.argsort(owner.ravel(), kind="stable")
    runs = [run for run in np.split(order, np.cumsum(sizes)[:-1]) if len(run) >= pools[-1]]
    return [_pooled(cases, runs, count, each) for count in (1, *pools)]


def _pooled(cases: Cases, runs: Sequence[Ints], count: int, each: int) -> Pooled:
    members = np.concatenate([run[: len(run) // count * count] for run in runs]).reshape(-1, count)
    # A test's score is the mean of its acquisitions', and log-probabilities are linear in the score.
    belief = Belief.from_logits(cases.log_probabilities[members].mean(axis=1))
    labels, groups = cases.labels[members[:, 0]], cases.groups[members[:, 0]]
    accuracy = share(belief.leaders == labels, np.ones(len(labels), bool), groups)
    if not (screening := cases.screening):
        return Pooled(count * each, len(labels), accuracy, None, None)
    area = auc(screening.log_odds(belief.log_probabilities), ~np.isin(labels, screening.negative), groups)
    coverage = _coverage(belief.log_probabilities, labels, groups, screening.negative, screening)
    return Pooled(count * each, len(labels), accuracy, area, coverage)


def _coverage(
    log_probabilities: Floats, labels: Ints, groups: Ints, negative: Sequence[int], promised: Screening
) -> float:
    """The share with a finding, at thresholds that are fitted to these very scores."""
    is_well, log_odds = np.isin(labels, negative), disease_log_odds(log_probabilities, negative)
    if is_well.all() or not is_well.any():
        return 0.0
    below, above = finding_thresholds(
        log_odds, labels, groups, negative, promised.sensitivity, promised.specificity
    )
    fewest = min(len(np.unique(groups[labels == label])) for label in np.unique(labels[~is_well]))
    can_clear = fewest >= subjects_needed(promised.sensitivity)
    can_flag = len(np.unique(groups[is_well])) >= subjects_needed(promised.specificity)
    return float((log_odds < below).mean() * can_clear + (log_odds > above).mean() * can_flag)
