"""Diagnostic statistics, each with a 95% interval that counts subjects rather than samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.records.record import Finding
from models.records.samples import Bools, Floats, Ints
from training.metrics.confidence import resampled_means, share_interval


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Detection:
    """How well a condition is told from its absence. Each figure is None if no test bears on it."""

    settled: Estimate | None  # the share of the tests with the condition that got a call either way
    sensitivity: Estimate | None  # these two are among the tests that got a call either way
    specificity: Estimate | None
    predictive_values: dict[Finding, Estimate | None]  # at the prevalence asked for


def share(hits: Bools, among: Bools, groups: Ints) -> Estimate | None:
    if not among.any():
        return None
    return Estimate(float(hits[among].mean()), *share_interval(hits[among], groups[among]))


def combine(function: Callable[..., float], parts: Sequence[Estimate]) -> Estimate:
    """A share that rises or falls with each of several independent estimates.

    Each part is moved to its own limits, and the effects are added in squares (Zou and Donner's method of
    variance estimates recovery). Unlike percentiles of resamples, this keeps a width when no error was seen.
    """
    values = [part.value for part in parts]
    centre = function(*values)
    effects = [
        function(*values[:at], limit, *values[at + 1 :]) - centre
        for at, part in enumerate(parts)
        for limit in (part.low, part.high)
    ]
    falls, rises = [step for step in effects if step < 0], [step for step in effects if step > 0]
    return Estimate(centre, max(centre - math.hypot(*falls), 0.0), min(centre + math.hypot(*rises), 1.0))


def balanced_estimate(labels: Ints, guesses: Ints, groups: Ints) -> Estimate | None:
    recalls = [share(guesses == label, labels == label, groups) for label in np.unique(labels)]
    return (
        combine(lambda *values: sum(values) / len(values), list(filter(None, recalls))) if recalls else None
    )


def confusion(labels: Ints, calls: Ints, shape: tuple[int, int]) -> Ints:
    """Counts, by true label and then by call."""
    return np.bincount(labels * shape[1] + calls, minlength=shape[0] * shape[1]).reshape(shape)


def detection(has: Bools, positive: Bools, negative: Bools, groups: Ints, prevalence: float) -> Detection:
    """A test that is neither `positive` nor `negative` was referred or invalid.

    The predictive values allow for one side being referred more often than the other.
    """
    called = positive | negative

    def predictive_value(call: Bools, truth: Bools, prior: float) -> Estimate | None:
        true, false = share(call, truth, groups), share(call, ~truth, groups)
        if true is None or false is None or not call.any():
            return None

        def bayes(true: float, false: float) -> float:
            total = prior * true + (1 - prior) * false
            return prior * true / total if total else math.nan

        return combine(bayes, [true, false])

    values: dict[Finding, Estimate | None] = {
        "positive": predictive_value(positive, has, prevalence),
        "negative": predictive_value(negative, ~has, 1 - prevalence),
    }
    return Detection(
        share(called, has, groups),
        share(positive, has & called, groups),
        share(negative, ~has & called, groups),
        values,
    )


def paired_difference(first: Bools, second: Bools, groups: Ints) -> Estimate:
    """How much more often `first` holds than `second` on the same tests, by resampling subjects."""
    low, high = np.quantile(resampled_means(first.astype(int) - second, groups), [0.025, 0.975])
    # Resamples show no doubt where the two seldom differ, so the limits of each kind of difference also count.
    gains, losses = (
        Estimate(float(side.mean()), *share_interval(side, groups))
        for side in (first & ~second, second & ~first)
    )
    gap = gains.value - losses.value
    low = min(low, gap - math.hypot(gains.value - gains.low, losses.high - losses.value))
    high = max(high, gap + math.hypot(gains.high - gains.value, losses.value - losses.low))
    return Estimate(gap, float(low), float(high))


def ratio(top: Estimate, bottom: Estimate) -> Estimate | None:
    """Of two independent shares (Donner and Zou, 2012). Infinite if only the bottom is 0; None if both are."""

    def least(a: Estimate, b: Estimate) -> float:
        product, spread = a.value * b.value, a.low * (2 * a.value - a.low)
        if not a.value:
            return 0.0
        return spread / (product + math.sqrt(max(product**2 - spread * b.high * (2 * b.value - b.high), 0)))

    if not bottom.value:
        return Estimate(math.inf, least(top, bottom), math.inf) if top.value else None
    return Estimate(top.value / bottom.value, least(top, bottom), 1 / least(bottom, top))


def coverage_curve(sureness: Floats, right: Bools) -> tuple[Ints, Floats]:
    """For each threshold, from the strictest: how many tests pass it, and the share of those that are right."""
    order = np.argsort(-sureness, kind="stable")
    passed = np.flatnonzero(np.diff(sureness[order], append=-np.inf) != 0) + 1
    return passed, np.cumsum(right[order])[passed - 1] / passed


def reliability(stated: Floats, right: Bools, groups: Ints, bins: int) -> list[tuple[float, Estimate, int]]:
    """For bins of about equal size: the mean stated probability, the share that was right, and the count."""
    bin_of = np.searchsorted(np.quantile(stated, np.arange(1, bins) / bins), stated)
    return [
        (float(stated[among].mean()), observed, int(among.sum()))
        for among in (bin_of == at for at in range(bins))
        if (observed := share(right, among, groups))
    ]


def brier_score(probabilities: Floats, labels: Ints) -> float:
    """Summed over classes, so from 0 to 2."""
    return float(((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2).sum(axis=1).mean())
