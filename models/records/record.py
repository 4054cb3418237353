"""The outcome of one test."""

from dataclasses import dataclass
from typing import Any, Literal

from models.records.samples import Assay

Outcome = Literal["result", "refer", "invalid", "fault"]


@dataclass(frozen=True, kw_only=True)
class Record:
    assay: Assay
    outcome: Outcome
    label: str | None = None
    probabilities: dict[str, float] | None = None
    certainty: float | None = None
    code: str | None = None
    message: str
    model: str | None
    simulated: bool
    explanation: dict[str, Any] | None = None  # always has "summary", one line for a person

    def __post_init__(self) -> None:
        is_result = self.outcome == "result"
        if is_result != (self.label is not None) or is_result != (self.code is None):
            raise ValueError("only a result has a label, and every other outcome has a code")

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))
