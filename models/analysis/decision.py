"""From a model's scores to probabilities, certainty, and a finding, a label or a referral."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from models.records.record import Finding
from models.records.samples import Floats, Ints

MAX_CERTAINTY = 700.0  # exp(-700) is about the least entropy that a float64 holds
TIE_LOG_ODDS = 1e-6


@dataclass(frozen=True, eq=False)
class Belief:
    """What the model believes of each of several tests."""

    log_probabilities: Floats  # (tests, classes)
    leaders: Ints  # the likeliest class
    log_odds: Floats  # of the leader against the rest; unlike a probability, it never saturates
    lead: Floats  # of the leader against the runner-up

    @classmethod
    def from_logits(cls, logits: Floats) -> "Belief":
        ranked = np.sort(logits, axis=1)
        top = ranked[:, -1]
        log_odds = top - np.logaddexp.reduce(ranked[:, :-1], axis=1)
        log_probabilities = logits - top[:, None] - np.logaddexp(0.0, -log_odds)[:, None]
        return cls(log_probabilities, logits.argmax(axis=1), log_odds, top - ranked[:, -2])

    def certainty(self) -> Floats:
        """Minus the logarithm of the probabilities' entropy (the tensor-network paper's Eqs. 9-10)."""
        entropy = -(np.exp(self.log_probabilities) * self.log_probabilities).sum(axis=1)
        return np.asarray(-np.log(np.maximum(entropy, np.exp(-MAX_CERTAINTY))))


@dataclass(frozen=True, kw_only=True)
class Screening:
    """When a test is called positive or negative. Between the two thresholds it is referred."""

    negative: tuple[int, ...]  # classes; the others are positive
    sensitivity: float  # promised for each positive class
    specificity: float  # promised for the negative classes together
    # On `log_odds`. None where the data does not support that finding.
    negative_below: float | None
    positive_above: float | None
    prevalence: float | None = None
    chances: dict[Finding, float] = field(default_factory=dict)  # of disease, at that prevalence

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those that can be given."""
        thresholds: dict[Finding, float | None] = {
            "positive": self.positive_above,
            "negative": self.negative_below,
        }
        return tuple(finding for finding, threshold in thresholds.items() if threshold is not None)

    def finding_of(self, label: int) -> Finding:
        return "negative" if label in self.negative else "positive"

    def log_odds(self, log_probabilities: Floats) -> Floats:
        return disease_log_odds(log_probabilities, self.negative)

    def judge(self, log_probabilities: Floats, doubts: Floats | float) -> list["Decision"]:
        """`doubts` are in log-odds."""
        well, sick = _sides(log_probabilities, self.negative)
        log_odds, gaps = _log_odds(well, sick), np.abs(sick.max(axis=1) - well.max(axis=1))
        below = -np.inf if self.negative_below is None else self.negative_below
        above = np.inf if self.positive_above is None else self.positive_above
        decisions = []
        for gap, low, high in np.array([gaps, log_odds - doubts, log_odds + doubts]).T.tolist():
            if not gap > TIE_LOG_ODDS:
                decisions.append(Decision(code="tie"))
            elif low > above or high < below:
                decisions.append(Decision(finding="positive" if low > above else "negative"))
            else:
                leaning = "positive" if low + high > 0 else "negative"
                decisions.append(Decision(code="uncertain" if leaning in self.findings else "unsupported"))
        return decisions

    def fits(self, class_count: int) -> bool:
        below, above = self.negative_below, self.positive_above
        return (
            set() < set(self.negative) < set(range(class_count))
            and bool(np.isfinite([below or 0, above or 0]).all())
            and (below is None or above is None or below <= above)
            and all(0 <= share <= 1 for share in (self.prevalence or 0, *self.chances.values()))
        )


class Decision(NamedTuple):
    """Either a code, which says why the test is referred, or a finding, a label or both."""

    finding: Finding | None = None
    label: int | None = None
    code: str | None = None


@dataclass(frozen=True)
class Policy:
    """The calibration and thresholds that training fitted out of fold."""

    scale: float
    offsets: tuple[float, ...]
    min_log_odds: tuple[float | None, ...]  # for each label; None where the data does not support it
    screening: Screening | None = None  # None for a model with no negative class, which gives labels only
    min_acquisitions: int = 1  # fewer would be noisier than the tests that the thresholds were set on

    def fits(self, class_count: int) -> bool:
        numbers = [self.scale, *self.offsets, *(value or 0 for value in self.min_log_odds)]
        return (
            2 <= class_count == len(self.offsets) == len(self.min_log_odds)
            and self.scale >= 0
            and bool(np.isfinite(numbers).all())
            and (self.screening is None or self.screening.fits(class_count))
        )

    def referring_all(self) -> "Policy":
        screening = self.screening and replace(self.screening, negative_below=None, positive_above=None)
        return replace(self, min_log_odds=(None,) * len(self.offsets), screening=screening)

    def believe(self, scores: Floats) -> Belief:
        return Belief.from_logits(np.asarray(scores, np.float64) * self.scale + self.offsets)

    def decide(self, belief: Belief, doubts: Floats | float = 0.0) -> list[Decision]:
        """The thresholds suit tests like those of training, so a noisier one must pass by its doubt, in score."""
        assured = belief.log_odds - self.scale * doubts
        labelled = list(map(self._label, belief.leaders.tolist(), assured.tolist(), belief.lead.tolist()))
        if not (screening := self.screening):
            return labelled
        screened = screening.judge(belief.log_probabilities, self.scale * doubts)
        return [
            Decision(found.finding, label)
            if label is not None and screening.finding_of(label) == found.finding
            else found
            for found, (_, label, _) in zip(screened, labelled, strict=True)
        ]

    def _label(self, leader: int, log_odds: float, lead: float) -> Decision:
        if not lead > TIE_LOG_ODDS:
            return Decision(code="tie")
        if (threshold := self.min_log_odds[leader]) is None:
            return Decision(code="unsupported")
        return Decision(label=leader) if log_odds >= threshold else Decision(code="uncertain")


def disease_log_odds(log_probabilities: Floats, negative: Sequence[int]) -> Floats:
    """Of the positive classes against the negative ones, for each test."""
    return _log_odds(*_sides(log_probabilities, negative))


def _log_odds(well: Floats, sick: Floats) -> Floats:
    return np.asarray(np.logaddexp.reduce(sick, axis=1) - np.logaddexp.reduce(well, axis=1))


def _sides(by_class: Floats, negative: Sequence[int]) -> tuple[Floats, Floats]:
    positive = [label for label in range(by_class.shape[1]) if label not in negative]
    return by_class.take(negative, axis=1), by_class.take(positive, axis=1)
