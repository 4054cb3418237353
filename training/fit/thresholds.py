"""Choosing, class by class, how sure the model must be before it gives a result."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from models.analysis.decision import TIE_LOG_ODDS, Belief, Policy
from models.records.samples import Floats, Ints
from training.fit.calibration import CalibrationKind, calibrate
from training.metrics.confidence import beats_chance, effective_subjects, wilson_bound

CONFIDENCE = 0.8  # one-sided, that each label's results meet the target
USEFUL_COVERAGE = 0.1  # advice names only targets and cohort sizes that would answer this share of tests
CLEAR_LOG_ODDS = math.log(3)  # enough for a label that meets the target with no threshold at all
_GROWTHS = (1.25, 1.5, 2, 3, 5, 10, 20)


@dataclass(frozen=True)
class Advice:
    """What would help a model that refers everything."""

    supported_target: float | None
    more_subjects: int | None  # None if twenty times as many like these would still not do


class Evidence:
    """Calibrated out-of-fold beliefs with their true labels."""

    def __init__(
        self,
        out_of_fold: Floats,
        labels: Ints,
        groups: Ints,
        calibration: CalibrationKind,
        growth: float = 1.0,
    ) -> None:
        """`out_of_fold` is (repeats, tests, classes). Repeats smooth the estimate but add no subjects.

        `growth` supposes that many times the subjects, who score like these.
        """
        self._growth, self._grown = growth, partial(Evidence, out_of_fold, labels, groups, calibration)
        repeats, _, self._class_count = out_of_fold.shape
        scores = np.asarray(out_of_fold, np.float64).reshape(-1, self._class_count)
        self._labels, self._groups = np.tile(labels, repeats), np.tile(groups, repeats)
        self._scale, self._offsets = calibrate(scores, self._labels, self._groups, calibration, growth)
        self._belief = Belief.from_logits(scores * self._scale + self._offsets)
        self._even_guesses = guess_evenly(self._belief.log_probabilities, labels, groups, calibration)

    def policy(self, target: float) -> Policy:
        thresholds = tuple(
            None if math.isinf(value) else value for value in self._thresholds(target).tolist()
        )
        return Policy(self._scale, tuple(self._offsets.tolist()), thresholds)

    def advice(self, target: float) -> Advice:
        lower_targets = (percent / 100 for percent in range(math.ceil(target * 100) - 1, 50, -1))
        supported = next((lower for lower in lower_targets if self._is_useful(lower)), None)
        growth = next((growth for growth in _GROWTHS if self._grown(growth)._is_useful(target)), None)
        subjects = len(np.unique(self._groups))
        return Advice(supported, None if growth is None else 5 * math.ceil(subjects * (growth - 1) / 5))

    def _is_useful(self, target: float) -> bool:
        answered = self._belief.log_odds >= self._thresholds(target)[self._belief.leaders]
        return bool(answered.mean() >= USEFUL_COVERAGE)

    def _thresholds(self, target: float) -> Floats:
        """Infinite for a class that gets no result."""
        if not beats_chance(self._labels, self._even_guesses, self._groups, self._growth):
            return np.full(self._class_count, np.inf)
        leaders, log_odds = self._belief.leaders, self._belief.log_odds
        allowed = [self._accurate_thresholds(label, target) for label in range(self._class_count)]
        thresholds = np.array([options[0] for options in allowed])
        # Accurate results are not enough: with 4% disease, calling everyone healthy is 96% accurate.
        for label in range(self._class_count):
            members = self._labels == label
            subjects = effective_subjects(self._groups[members]) * self._growth
            # Half a subject's worth of errors is presumed, since a handful with none proves little.
            share = ((1 - target) * (subjects + 1) - 0.5) / subjects
            if share < -1e-9:
                thresholds[np.arange(self._class_count) != label] = np.inf
                continue
            mistaken = np.flatnonzero(members & (leaders != label) & (log_odds >= thresholds[leaders]))
            excess = mistaken[np.argsort(-log_odds[mistaken])][int(share * members.sum() + 1e-9) :]
            for other in np.unique(leaders[excess]):
                surest = log_odds[excess[leaders[excess] == other]].max()
                thresholds[other] = allowed[other][np.searchsorted(allowed[other], surest, "right")]
        return thresholds

    def _accurate_thresholds(self, label: int, target: float) -> Floats:
        """Ascending, each threshold at which this label's results meet the target; the last is infinite."""
        belief = self._belief
        led = np.flatnonzero((belief.leaders == label) & (belief.log_odds > 0) & (belief.lead > TIE_LOG_ODDS))
        led = led[np.argsort(-belief.log_odds[led], kind="stable")]
        log_odds, answered = belief.log_odds[led], np.arange(1, len(led) + 1)
        accuracy = np.cumsum(self._labels[led] == label) / answered
        # Kish's count of subjects for every threshold at once: k² grows by 2k + 1 with a subject's next test.
        subjects = answered**2 / np.cumsum(2 * _earlier_in_group(self._groups[led]) + 1)
        meets = wilson_bound(accuracy, subjects * self._growth, 1 - CONFIDENCE) >= target
        # Among few subjects a lucky run may meet it, so the calibration must expect it too.
        meets &= np.cumsum(np.exp(belief.log_probabilities[led, label])) / answered >= target
        ends_a_run = np.diff(log_odds, append=-np.inf) < 0
        options = np.append(log_odds[meets & ends_a_run][::-1], np.inf)
        if meets[-1:].any():
            # Even the least sure test may be answered, so how sure it happened to be is no limit.
            options[0] = min(options[0], CLEAR_LOG_ODDS)
        return options


def guess_evenly(log_probabilities: Floats, labels: Ints, groups: Ints, calibration: CalibrationKind) -> Ints:
    """The likeliest classes if all were equally common, which is what balanced accuracy should judge."""
    if calibration == "full":
        shares = np.bincount(labels, 1 / np.bincount(groups)[groups])
        log_probabilities = log_probabilities - np.log(shares)
    return np.asarray(log_probabilities.argmax(axis=1))


def _earlier_in_group(groups: Ints) -> Ints:
    order = np.argsort(groups, kind="stable")
    earlier = np.empty(len(groups), np.int64)
    earlier[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return earlier
