"""From a model's scores to probabilities, certainty, and a label or a referral."""

from dataclasses import dataclass

import numpy as np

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


@dataclass(frozen=True)
class Policy:
    """The calibration and referral thresholds that training fitted out of fold."""

    scale: float
    offsets: tuple[float, ...]
    min_log_odds: tuple[float | None, ...]  # by class; None where the data supports no result for it

    def fits(self, class_count: int) -> bool:
        numbers = [self.scale, *self.offsets, *(value or 0 for value in self.min_log_odds)]
        sized = 2 <= class_count == len(self.offsets) == len(self.min_log_odds)
        return sized and self.scale >= 0 and bool(np.isfinite(numbers).all())

    def believe(self, scores: Floats) -> Belief:
        return Belief.from_logits(np.asarray(scores, np.float64) * self.scale + self.offsets)

    def referral_codes(self, belief: Belief, doubts: Floats | float = 0.0) -> list[str | None]:
        """For each test, why it is referred, or None if its leader may be given as a result.

        The thresholds suit tests like those of training, so a noisier one must pass by its doubt, in score.
        """
        assured = belief.log_odds - self.scale * doubts
        codes: list[str | None] = []
        for leader, log_odds, lead in zip(
            belief.leaders.tolist(), assured.tolist(), belief.lead.tolist(), strict=True
        ):
            threshold = self.min_log_odds[leader]
            if not lead > TIE_LOG_ODDS:
                codes.append("tie")
            elif threshold is None:
                codes.append("unsupported")
            else:
                codes.append(None if log_odds >= threshold else "uncertain")
        return codes
