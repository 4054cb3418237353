"""Choosing how sure the model must be before it gives a label or a finding."""

import math
from dataclasses import dataclass, replace

import numpy as np

from models.analysis.decision import TIE_LOG_ODDS, Belief, Policy, Screening
from models.records.record import Finding
from models.records.samples import Floats, Ints
from training.fit.calibration import CalibrationKind, calibrate
from training.fit.findings import finding_thresholds, tells_sick_from_well
from training.fit.floor import floor_of
from training.metrics.confidence import (
    beats_chance,
    effective_subjects,
    subject_weights,
    wilson_bound,
)

CONFIDENCE = 0.8  # one-sided, that each label's results meet the target
LEAST_LOG_ODDS = math.log(3)  # a floor that is estimated to lie below every held-out test stops here


@dataclass(frozen=True)
class Promise:
    """What the thresholds must keep. It is the same for the final model and for each fold's."""

    target_accuracy: float
    screening: Screening | None = None  # without thresholds
    findings: tuple[Finding, ...] = ("positive", "negative")  # those for which the cohort has enough subjects
    min_acquisitions: int = 1


class Evidence:
    """Calibrated out-of-fold beliefs with their true labels."""

    def __init__(
        self,
        out_of_fold: Floats,
        labels: Ints,
        groups: Ints,
        calibration: CalibrationKind,
        sites: Ints | None = None,
        blocks: Ints | None = None,
    ) -> None:
        """See `Fit` and `TrainingSet`. Repeats smooth the estimate but add no subjects."""
        repeats, self._tests, self._class_count = out_of_fold.shape
        scores = np.asarray(out_of_fold, np.float64).reshape(-1, self._class_count)
        self._labels, self._groups = np.tile(labels, repeats), np.tile(groups, repeats)
        self._sites = np.tile(np.zeros_like(labels) if sites is None else sites, repeats)
        self._scale, self._offsets = calibrate(scores, self._labels, self._groups, calibration)
        self._belief = Belief.from_logits(scores * self._scale + self._offsets)
        guesses = guess_evenly(self._belief.log_probabilities, labels, groups, calibration)
        self._blocks = blocks
        blocks = None if blocks is None else np.tile(blocks, repeats)
        self._beats_chance = beats_chance(self._labels, guesses, self._groups, blocks=blocks)

    def policy(self, promise: Promise) -> Policy:
        thresholds = self._label_thresholds(promise.target_accuracy).tolist()
        return Policy(
            self._scale,
            tuple(self._offsets.tolist()),
            tuple(None if math.isinf(value) else value for value in thresholds),
            promise.screening and self._screening(promise.screening, promise.findings),
            promise.min_acquisitions,
        )

    def _screening(self, asked: Screening, findings: tuple[Finding, ...]) -> Screening:
        log_odds = asked.log_odds(self._belief.log_probabilities).reshape(-1, self._tests)
        labels, groups, sites = (
            column[: self._tests] for column in (self._labels, self._groups, self._sites)
        )
        if not tells_sick_from_well(log_odds[0], ~np.isin(labels, asked.negative), groups, self._blocks):
            return asked
        below, above = finding_thresholds(
            log_odds, labels, groups, asked.negative, asked.sensitivity, asked.specificity, sites
        )
        return replace(
            asked,
            negative_below=below if "negative" in findings else None,
            positive_above=above if "positive" in findings else None,
        )

    def _label_thresholds(self, target: float) -> Floats:
        """Infinite for a class that is never a label."""
        if not self._beats_chance:
            return np.full(self._class_count, np.inf)
        leaders, log_odds = self._belief.leaders, self._belief.log_odds
        allowed = [self._accurate_thresholds(label, target) for label in range(self._class_count)]
        thresholds = np.array([options[0] for options in allowed])
        # Accurate results are not enough: with 4% disease, calling everyone healthy is 96% accurate.
        for label in range(self._class_count):
            members = self._labels == label
            subjects = effective_subjects(self._groups[members])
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
        return np.asarray(np.maximum(thresholds, list(map(self._floor, range(self._class_count)))))

    def _floor(self, label: int) -> float:
        """Of the site whose right labels were the least sure."""
        right = (self._belief.leaders == label) & (self._labels == label)
        floors = (
            floor_of(self._belief.log_odds[right & (self._sites == site)]) for site in np.unique(self._sites)
        )
        return min((floor for floor in floors if floor is not None), default=math.inf)

    def _accurate_thresholds(self, label: int, target: float) -> Floats:
        """Ascending, each threshold at which this label's results meet the target; the last is infinite."""
        belief = self._belief
        led = np.flatnonzero((belief.leaders == label) & (belief.log_odds > 0) & (belief.lead > TIE_LOG_ODDS))
        led = led[np.argsort(-belief.log_odds[led], kind="stable")]
        log_odds, answered = belief.log_odds[led], np.arange(1, len(led) + 1)
        accuracy = np.cumsum(self._labels[led] == label) / answered
        # Kish's count of subjects for every threshold at once: k² grows by 2k + 1 with a subject's next test.
        subjects = answered**2 / np.cumsum(2 * _earlier_in_group(self._groups[led]) + 1)
        meets = wilson_bound(accuracy, subjects, 1 - CONFIDENCE) >= target
        # Among few subjects a lucky run may meet it, so the calibration must expect it too.
        meets &= np.cumsum(np.exp(belief.log_probabilities[led, label])) / answered >= target
        for site in np.unique(self._sites):  # a large site must not hide a small one's errors
            meets &= np.cumsum(((self._labels[led] == label) - target) * (self._sites[led] == site)) >= -1e-9
        ends_a_run = np.diff(log_odds, append=-np.inf) < 0
        options = np.append(log_odds[meets & ends_a_run][::-1], np.inf)
        if meets[-1:].any():
            # Even the least sure test may be answered, so only the floor limits the label.
            options[0] = min(options[0], LEAST_LOG_ODDS)
        return options


def guess_evenly(log_probabilities: Floats, labels: Ints, groups: Ints, calibration: CalibrationKind) -> Ints:
    """The likeliest classes if all were equally common, which is what balanced accuracy should judge."""
    if calibration == "full":
        shares = np.bincount(labels, subject_weights(groups))
        log_probabilities = log_probabilities - np.log(shares)
    return np.asarray(log_probabilities.argmax(axis=1))


def _earlier_in_group(groups: Ints) -> Ints:
    order = np.argsort(groups, kind="stable")
    earlier = np.empty(len(groups), np.int64)
    earlier[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return earlier
