"""What `train` asks of a method. The folds, calibration, thresholds and export are the same for all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from models.assays.recipe import Arrays, Features, Recipe, ScoreRows
from models.records.samples import Floats, Ints, Sample
from training.fit.calibration import Calibration


@dataclass(frozen=True)
class TrainOptions:
    paper: bool = False
    healthy: str | None = None
    target_accuracy: float = 0.95
    seed: int = 0
    cropped: bool = False  # filter: the pictures are already cropped to the disc
    site_dim: int | None = None  # spectrum: d, θ and χ; None for the method's own
    theta: float | None = None
    bond_dim: int | None = None


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Tests that passed the recipe's checks. Every class has at least two groups."""

    features: Sequence[Features]
    labels: Ints  # by test, in range(class_count)
    groups: Ints  # by test: its subject, merged with any that shares a duplicate sample
    class_count: int
    healthy: int | None


@dataclass(frozen=True, eq=False)
class Fit:
    graph: bytes  # ONNX, as models.analysis.runtime.Graph runs it; the same bytes for the same data and seed
    arrays: Arrays  # for Recipe.screen and Recipe.explain
    score_rows: ScoreRows  # the trainer's own arithmetic, which the exported graph must match; picklable
    # (repeats, tests, classes): each test's mean row score from a model fitted without its group.
    out_of_fold: Floats
    chosen: Mapping[str, Any] = field(default_factory=dict)  # the tuned settings, as JSON, for the card


class Trainer(Protocol):
    """Picklable, since folds run in other processes."""

    @property
    def method(self) -> str: ...

    @property
    def recipe(self) -> Recipe: ...

    @property
    def capture(self) -> Mapping[str, Any]:
        """See Bundle.capture."""

    @property
    def contains_subjects(self) -> bool: ...

    @property
    def calibration(self) -> Calibration:
        """With "scale" the scores keep their own leader; with "none" they are log-probabilities."""

    def fit(self, data: TrainingSet, seed: int) -> Fit:
        """Tunes, on `training.data.folds.subject_folds` of `data` alone, and fits. Uses one core."""

    def known_samples(self) -> list[Sample]:
        """Small synthetic samples, none a subject's, that pass `recipe.extract`."""
