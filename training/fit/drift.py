"""Setting the drift alarm, so that it is seldom false whatever the mix of classes. docs/drift.md has the argument."""

from collections.abc import Mapping, Sequence

import numpy as np

from models.analysis.drift import DISTANT, UNSURE, Chart, closeness
from models.records.samples import Bools, Floats, Ints
from training.fit.trainer import Fit

TESTS_BETWEEN_FALSE_ALARMS = 5000
_UNUSUAL_SHARE = 0.1  # of the class that has the most
# Fewer subjects show too little of what is usual. Such a site is left out, and such a class is counted as this many,
# since otherwise one rare class would silence the alarm.
_MIN_SUBJECTS = 10
_MAX_LIMIT = 128
_ALLOWANCES = np.arange(0.15, 0.91, 0.05)[:, None]
_RATES = (np.arange(200) + 0.5) / 200  # possible true shares of unusual tests; none equals an allowance


def drift_measures(fit: Fit, sound: Bools, invalid: Bools) -> dict[str, Floats]:
    """For all of a cohort's tests, of which `fit` saw the `sound` ones."""
    measures = np.full((2, len(sound)), np.inf)
    measures[:, sound] = closeness(fit.out_of_fold[0]), fit.distances
    measures[:, invalid] = np.inf
    return {UNSURE: measures[0], DISTANT: measures[1]}


def fit_charts(
    measures: Mapping[str, Floats], labels: Ints, groups: Ints, sites: Ints | None = None
) -> dict[str, Chart]:
    """`measures` are out of fold, by sign and test. Higher is more unusual, and an invalid test is infinite."""
    strata = [labels == label for label in np.unique(labels)]
    if sites is not None:
        members = (sites == site for site in np.unique(sites))
        strata += [chosen for chosen in members if len(np.unique(groups[chosen])) >= _MIN_SUBJECTS]
    false_alarm_rate = 1 / (TESTS_BETWEEN_FALSE_ALARMS * len(measures))
    charts = {sign: _fit_chart(values, groups, strata, false_alarm_rate) for sign, values in measures.items()}
    # No limit is high enough if nearly all of some class's tests are invalid.
    return {sign: chart for sign, chart in charts.items() if chart.limit < _MAX_LIMIT}


def _fit_chart(values: Floats, groups: Ints, strata: Sequence[Bools], false_alarm_rate: float) -> Chart:
    cutoffs, chances = zip(*(_cutoff(values[chosen], groups[chosen]) for chosen in strata), strict=True)
    limits = _limits(np.array(chances), false_alarm_rate)
    # Of the allowances, take the one that is quickest when half of the ordinary tests turn unusual.
    drifted = (1 + (np.array(chances) @ _RATES).max()) / 2
    delays = limits / np.maximum(drifted - _ALLOWANCES[:, 0], 1e-3)
    best = np.where(limits < _MAX_LIMIT, delays, np.inf).argmin()
    return Chart(cutoff=max(cutoffs), allowance=round(_ALLOWANCES.item(best), 2), limit=limits.item(best))


def _cutoff(values: Floats, groups: Ints) -> tuple[float, Floats]:
    """One stratum's cutoff, and the chance of each of _RATES being the true share of its tests above that.

    Above the k-th largest of n subjects, that share has the distribution Beta(k, n + 1 - k), whatever the values'.
    """
    _, subject_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weights, count = 1 / sizes[subject_of], len(sizes)
    invalid = weights[np.isinf(values)].sum()
    rank = min(max(int(_UNUSUAL_SHARE * (count + 1)), int(np.ceil(invalid - 1e-9)) + 1), count)
    order = np.argsort(-values)
    # The lowest value that has at most k - 1 subjects' worth of tests above it.
    at = np.searchsorted(weights[order].cumsum(), rank - 1 + 1e-9)
    cutoff = min(values[order[at]], values[np.isfinite(values)].max(initial=-1e300))
    log_density = (rank - 1) * np.log(_RATES) + (max(count, _MIN_SUBJECTS) - rank) * np.log1p(-_RATES)
    density = np.exp(log_density - log_density.max())
    return float(cutoff), density / density.sum()


def _limits(chances: Floats, false_alarm_rate: float) -> Floats:
    """For each allowance, the least limit at which every stratum's mean rate of alarms is low enough."""
    # θ makes exp(θ · sum) a martingale. The rate at which each θ does so has a closed form, which is inverted here.
    thetas = np.linspace(-60, 60, 4000)
    theta = np.array(
        [
            np.interp(_RATES, (np.expm1(thetas * each) / np.expm1(thetas))[::-1], thetas[::-1])
            for each in _ALLOWANCES
        ]
    )
    low, high = np.zeros_like(_ALLOWANCES), np.full_like(_ALLOWANCES, _MAX_LIMIT)
    for _ in range(12):
        middle = (low + high) / 2
        exponent = np.minimum(theta * middle, 500)
        # Wald's formula. It ignores the step past the limit, so the true mean run is longer still.
        run_lengths = (np.expm1(exponent) - exponent) / (theta * (_ALLOWANCES - _RATES))
        is_enough = ((1 / run_lengths) @ chances.T).max(axis=1, keepdims=True) <= false_alarm_rate
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    return high[:, 0]
