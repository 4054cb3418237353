"""The part of the analysis that differs by assay: input checks, features and explanation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

from numpy.typing import NDArray

from models.records.codes import Rejection
from models.records.explanation import Explanation
from models.records.samples import Floats, Ints, Sample

Arrays = Mapping[str, NDArray[Any]]
ScoreRows = Callable[[Floats], Floats]  # (rows, width) -> (rows, classes); higher is likelier


@dataclass(frozen=True, eq=False)
class Features:
    """What is kept of a sample that passed the checks that need no training."""

    rows: Floats  # (acquisitions, width): the graph's input
    measures: Arrays = field(default_factory=dict)  # whatever else `screen` and `explain` need


class Screened(NamedTuple):
    rejection: Rejection | None
    distance: float  # from the training data, by a measure of the assay's own, for the drift alarm


class Recipe(Protocol):
    """A dataclass that a bundle stores. It is fixed before any label is seen, so all folds share the features."""

    @classmethod
    def for_collection(cls, sample: Sample) -> Self:
        """A recipe to check this sample's quality when there is no model yet."""

    def is_usable(self) -> bool:
        """Whether settings that were read from a file are within bounds."""

    def extract(self, samples: Sequence[Sample]) -> list[Features | Rejection]:
        """One answer for each sample, whatever else is in the batch."""

    def screen(self, arrays: Arrays, features: Sequence[Features]) -> list[Screened]:
        """The checks that compare a sample with the training data, which `arrays` sums up."""

    def doubts(self, arrays: Arrays, features: Sequence[Features]) -> Floats:
        """For each test, the part of its lead in score that may be due to noise which training tests lacked."""

    def explain(
        self, arrays: Arrays, score_rows: ScoreRows, features: Sequence[Features], leaders: Ints
    ) -> list[Explanation]:
        """For each test, what drove its leading class."""
