"""One-way analysis of variance with Tukey's test, on subjects' means."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats

from models.records.samples import Floats, Ints


@dataclass(frozen=True)
class Pair:
    first: int  # levels
    second: int
    difference: float  # the second's mean less the first's
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class Anova:
    f_ratio: float
    freedom: tuple[int, int]
    p_value: float
    pairs: list[Pair]


def subject_means(values: Floats, levels: Ints, groups: Ints) -> dict[int, Floats]:
    """For each level, each of its subjects' mean. Repeats of one subject are not independent evidence."""
    means: dict[int, Floats] = {}
    for level in np.unique(levels).tolist():
        _, subject, sizes = np.unique(groups[levels == level], return_inverse=True, return_counts=True)
        means[level] = np.bincount(subject, values[levels == level]) / sizes
    return means


def f_ratio(means: dict[int, Floats]) -> float:
    """0 where there is no test to make."""
    usable = _testable(means)
    return float(stats.f_oneway(*usable.values()).statistic) if usable else 0.0


def analyze_variance(means: dict[int, Floats], tried: int = 1) -> Anova | None:
    """Among the levels that have two subjects. None if there are no two such, or nothing varies.

    If this measure was the best of `tried`, the p values and 95% intervals take Bonferroni's correction.
    """
    if not (usable := _testable(means)):
        return None
    overall, tukey = stats.f_oneway(*usable.values()), stats.tukey_hsd(*usable.values())
    limits = tukey.confidence_interval(1 - 0.05 / tried)
    tables = np.stack([tukey.statistic, limits.low, limits.high, np.minimum(tukey.pvalue * tried, 1)], axis=2)
    levels = combinations(enumerate(usable), 2)
    pairs = [Pair(first, second, *tables[j, i].tolist()) for (i, first), (j, second) in levels]
    freedom = (len(usable) - 1, sum(map(len, usable.values())) - len(usable))
    return Anova(float(overall.statistic), freedom, min(float(overall.pvalue) * tried, 1), pairs)


def _testable(means: dict[int, Floats]) -> dict[int, Floats]:
    usable = {level: values for level, values in means.items() if len(values) > 1}
    return usable if len(usable) > 1 and any(np.ptp(values) > 1e-9 for values in usable.values()) else {}
