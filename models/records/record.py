"""The outcome of one test."""

from typing import Literal

from models.records.assay import Assay
from models.records.explanation import Explanation
from models.records.message import Finite, Message, Name

Outcome = Literal["result", "refer", "invalid", "fault"]
Finding = Literal["positive", "negative"]


class Record(Message, frozen=True, kw_only=True):
    assay: Assay
    outcome: Outcome
    finding: Finding | None = None
    label: Name | None = None
    # Among people with this finding, where the disease has this prevalence. Only if the model stores one.
    chance_of_disease: Finite | None = None
    prevalence: Finite | None = None
    probabilities: dict[Name, Finite] | None = None
    certainty: Finite | None = None
    code: Name | None = None
    message: str
    model: Name | None
    simulated: bool
    explanation: Explanation | None = None
    unusual: tuple[Name, ...] = ()  # evidence for the drift alarm

    def __post_init__(self) -> None:
        is_result = self.outcome == "result"
        if is_result != bool(self.finding or self.label) or is_result != (self.code is None):
            raise ValueError("only a result has a finding or a label, and every other outcome has a code")
