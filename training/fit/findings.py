"""The two thresholds of a screening model, by conformal risk control (Angelopoulos et al., 2022).

A subject's error is the share of their tests that get the wrong finding. With n held-out subjects, a threshold at
which (their summed errors + 1) ÷ (n + 1) ≤ α gives a new subject an expected error of at most α. Any stricter
threshold keeps that bound, so every later step here only tightens.
"""

import math
from collections.abc import Sequence

import numpy as np

from models.records.samples import Bools, Floats, Ints
from training.fit.floor import floor_of
from training.metrics.confidence import beats_chance, ranks_sick_higher, subject_weights

# With no signal, conformal thresholds would still give about a tenth of the tests a finding. This is how often
# such a cohort may pass `tells_sick_from_well`.
FALSE_SIGNALS = 0.005


def subjects_needed(promise: float) -> int:
    """The fewest subjects with which a sensitivity or specificity can be promised: 19 for 0.95."""
    return math.ceil(1 / (1 - promise) - 1 - 1e-9)


def tells_sick_from_well(log_odds: Floats, is_sick: Bools, groups: Ints, blocks: Ints | None) -> bool:
    """Whether these held-out log-odds are better than chance, by subject and by block."""
    if blocks is not None:
        guesses = log_odds > (np.median(log_odds[is_sick]) + np.median(log_odds[~is_sick])) / 2
        if not beats_chance(is_sick.astype(int), guesses.astype(int), groups, blocks=blocks):
            return False
    return ranks_sick_higher(log_odds, is_sick, groups, FALSE_SIGNALS)


def conformal_threshold(scores: Floats, groups: Ints, promise: float, presumed: float = 1.0) -> float:
    """The highest value that these subjects' scores fall below rarely enough.

    `presumed` errors are added for the new subject. With fewer than `subjects_needed`, this is the lowest score.
    """
    weights, order = subject_weights(groups), np.argsort(scores)
    allowed = (1 - promise) * (weights.sum() + presumed) - presumed
    return float(scores[order][np.searchsorted(np.cumsum(weights[order]), allowed + 1e-9, "right")])


def finding_thresholds(
    log_odds: Floats,
    labels: Ints,
    groups: Ints,
    negative: Sequence[int],
    sensitivity: float,
    specificity: float,
    sites: Ints | None = None,
) -> tuple[float, float]:
    """(negative below, positive above), from held-out log-odds of disease. Both sides need a test.

    `log_odds` is by test; or (repeats, tests), with the tests as measured first and then variants of them.
    The caller must withhold a finding whose bound has fewer than `subjects_needed`.
    """
    log_odds, is_well = np.atleast_2d(log_odds), np.isin(labels, negative)
    sites = np.zeros_like(labels) if sites is None else sites
    sick_classes = [labels == label for label in np.unique(labels[~is_well])]
    below = min(_bound(log_odds[:, own], groups[own], sites[own], sensitivity) for own in sick_classes)
    above = -_bound(-log_odds[:, is_well], groups[is_well], sites[is_well], specificity)
    if below > above:  # the two sides barely overlap, and any cut between the thresholds keeps both promises
        below = above = (below + above) / 2
    # The floor: a finding is no less sure than nearly all held-out tests of some class and site were. Those that
    # would be referred count too, so it acts where there is a gap between the sides, and not where they overlap.
    sure_positive, sure_negative = [], []
    for site, label in np.unique(np.c_[sites, labels], axis=0).tolist():
        own = log_odds[:, (sites == site) & (labels == label)].ravel()
        if label in negative:
            sure_negative.append(floor_of(-own))
        else:
            sure_positive.append(floor_of(own))
    return min(below, -_least(sure_negative)), max(above, _least(sure_positive))


def _bound(scores: Floats, groups: Ints, sites: Ints, promise: float) -> float:
    """Keeps the promise on the tests as measured, and on all repeats together; and no site's own tests break it."""
    bounds = [
        conformal_threshold(scores[0], groups, promise),
        conformal_threshold(scores.ravel(), np.tile(groups, len(scores)), promise),
    ]
    for site in np.unique(sites):
        bounds.append(conformal_threshold(scores[0, sites == site], groups[sites == site], promise, 0))
    return min(bounds)


def _least(floors: list[float | None]) -> float:
    return min((floor for floor in floors if floor is not None), default=-math.inf)
