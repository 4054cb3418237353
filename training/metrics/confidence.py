"""Confidence bounds that count subjects, not samples: one person's tests tend to be right or wrong together."""

from statistics import NormalDist

import numpy as np

from models.records.samples import Bools, Floats, Ints

RESAMPLES = 2000
# Two subjects in different folds predict each other, so cross-validated accuracy varies more by luck than a
# binomial's: on random columns, with 2 to 14 classes, by a factor of 1.24 to 1.39.
_FOLD_SPREAD = 1.3


def wilson_bound(share: Floats | float, count: Floats | float, quantile: float) -> Floats:
    """Wilson's score bound on a share seen in `count` independent trials: lower if `quantile` < 0.5."""
    z = NormalDist().inv_cdf(quantile)
    spread = z * np.sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    return np.asarray(np.clip((share + z**2 / (2 * count) + spread) / (1 + z**2 / count), 0, 1))


def subject_weights(groups: Ints) -> Floats:
    """For each test, so that each subject's sum to 1."""
    return np.asarray(1 / np.bincount(groups)[groups])


def effective_subjects(groups: Ints) -> float:
    """Kish's count: how many subjects with equally many tests would carry the same information."""
    sizes = np.bincount(groups).astype(float)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def resampled_means(values: Bools | Ints, groups: Ints) -> Floats:
    """The mean of `values` in each of many resamples of the subjects."""
    _, group_of = np.unique(groups, return_inverse=True)
    tallies = np.column_stack([np.bincount(group_of), np.bincount(group_of, values)])
    # Subjects with the same tally are interchangeable, so it is enough to draw how many of each kind.
    kinds, counts = np.unique(tallies, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(tallies), counts / len(tallies), RESAMPLES) @ kinds
    return np.asarray(drawn[:, 1] / drawn[:, 0])


def share_interval(hits: Bools, groups: Ints) -> tuple[float, float]:
    """A 95% interval for the share of tests that are hits.

    Resampling subjects gives the share's variance, and so the number of independent trials it is worth.
    Wilson's interval on that number stays honest near 0 and 1, where percentiles of the resamples collapse.
    """
    variance = float(resampled_means(hits, groups).var())
    share = float(hits.mean())
    trials = (
        min(share * (1 - share) / variance, len(hits)) if variance > 1e-12 else effective_subjects(groups)
    )
    return float(wilson_bound(share, trials, 0.025)), float(wilson_bound(share, trials, 0.975))


def balanced_accuracy(labels: Ints, guesses: Ints) -> float:
    return float(np.mean([(guesses[labels == label] == label).mean() for label in np.unique(labels)]))


def beats_chance(
    labels: Ints,
    guesses: Ints,
    groups: Ints,
    growth: float = 1.0,
    *,
    out_of_fold: bool = True,
    blocks: Ints | None = None,
) -> bool:
    """Whether balanced accuracy is above guessing, one-sided at 95%, given `growth` times these subjects.

    `blocks` are batches or the like. One that holds a single class may be guessed right as a whole, by luck.
    """
    present = np.unique(labels)
    chance = 1 / len(present)
    subjects = np.array([effective_subjects(groups[labels == label]) for label in present]) * growth
    error = np.sqrt((chance * (1 - chance) / subjects).sum()) / len(present)
    if blocks is not None:
        shares = [np.bincount(blocks[labels == label], minlength=blocks.max() + 1) for label in present]
        by_block = np.var([counts / counts.sum() for counts in shares], axis=0)
        error = max(error, np.sqrt(by_block.sum()) / len(present))
    error *= _FOLD_SPREAD if out_of_fold else 1
    return bool(balanced_accuracy(labels, guesses) > chance + NormalDist().inv_cdf(0.95) * error)


def ranks_sick_higher(scores: Floats, is_sick: Bools, groups: Ints, false_alarms: float) -> bool:
    """Whether the subjects' mean cross-validated scores have an AUC above one half, by Mann and Whitney's test."""
    sick, well = (_subject_means(scores[side], groups[side]) for side in (is_sick, ~is_sick))
    wins = sum(np.searchsorted(np.sort(well), sick, side).sum() for side in ("left", "right")) / 2
    pairs = len(sick) * len(well)
    error = _FOLD_SPREAD * np.sqrt(pairs * (len(sick) + len(well) + 1) / 12)
    return bool(wins > pairs / 2 + NormalDist().inv_cdf(1 - false_alarms) * error)


def _subject_means(values: Floats, groups: Ints) -> Floats:
    group_of = np.unique(groups, return_inverse=True)[1]
    return np.asarray(np.bincount(group_of, values) / np.bincount(group_of))
