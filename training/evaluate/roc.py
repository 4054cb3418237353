"""The ROC curve, and the area under it with an interval that counts subjects."""

import numpy as np

from models.records.samples import Bools, Floats, Ints
from training.evaluate.statistics import Estimate
from training.metrics.confidence import effective_subjects, wilson_bound

_Z = 1.959964


def roc_curve(scores: Floats, has: Bools) -> tuple[Floats, Floats]:
    """The false and the true positive rate at each threshold, from the strictest."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    false, true = (np.r_[0, np.cumsum(side[order])[ends]] / side.sum() for side in (~has, has))
    return false, true


def auc(scores: Floats, has: Bools, groups: Ints) -> Estimate | None:
    """Wilson's interval, on the number of trials that DeLong's variance shows the samples to be worth."""
    if has.all() or not has.any():
        return None
    area, influence = _area(scores, has)
    variance = _variance(influence, groups)
    sick, well = (effective_subjects(groups[side]) for side in (has, ~has))
    # With few pairs out of order the variance is far too small; the worst of them could be one subject's.
    most = min(sick, well) / max(1 - 8 * min(area, 1 - area), 0.25)
    trials = min(area * (1 - area) / variance, most) if variance > 1e-12 else most
    return Estimate(area, *(float(wilson_bound(area, trials, side)) for side in (0.025, 0.975)))


def auc_difference(first: Floats, second: Floats, has: Bools, groups: Ints) -> Estimate | None:
    """DeLong's interval for two scores of the same tests."""
    if has.all() or not has.any():
        return None
    (one, its), (other, others) = _area(first, has), _area(second, has)
    reach = _Z * _variance(its - others, groups) ** 0.5
    return Estimate(one - other, one - other - reach, one - other + reach)


def _area(scores: Floats, has: Bools) -> tuple[float, Floats]:
    """The area, and how much each test moves it."""
    placements = np.empty(len(scores))
    for side in (has, ~has):
        others = np.sort(scores[~side])
        below = sum(np.searchsorted(others, scores[side], end) for end in ("left", "right"))
        placements[side] = below / (2 * len(others))
    area = float(placements[has].mean())
    return area, np.where(has, (placements - area) / has.sum(), (1 - placements - area) / (~has).sum())


def _variance(influence: Floats, groups: Ints) -> float:
    """Summed within subjects first (Obuchowski, 1997)."""
    subjects = len(np.unique(groups))
    return float((np.bincount(groups, influence) ** 2).sum() * subjects / max(subjects - 1, 1))
