"""What is kept of a bundle's promise, for the Performance page. The server cannot open the bundle itself."""

from typing import TYPE_CHECKING

from models.records.message import Message

if TYPE_CHECKING:
    from models.analysis.bundle import Bundle


class Promise(Message, frozen=True, kw_only=True):
    """What a bundle said of itself when it was published. A referral is not an error."""

    negative: tuple[str, ...] = ()  # classes; none for a model that gives only labels
    sensitivity: float | None = None
    specificity: float | None = None
    accuracy: float | None = None  # of labels

    @classmethod
    def of(cls, bundle: "Bundle") -> "Promise":
        screening = bundle.policy.screening
        return cls(
            negative=tuple(bundle.negative),
            sensitivity=screening.sensitivity if screening else None,
            specificity=screening.specificity if screening else None,
            accuracy=bundle.evaluation.target_accuracy,
        )
