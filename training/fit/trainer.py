"""What `train` asks of a method. The folds, calibration, thresholds and export are the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from models.analysis.manifest import CaptureSettings
from models.assays.recipe import Arrays, Features, Recipe, ScoreRows
from models.records.samples import Floats, Ints, Sample
from training.fit.calibration import CalibrationKind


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
    chosen: dict[str, float] = field(default_factory=dict)  # the tuned settings, for the card


@dataclass(frozen=True, kw_only=True)
class Trainer(ABC):
    """Picklable, since folds run in other processes."""

    method: str
    recipe: Recipe
    capture: CaptureSettings
    contains_subjects: bool
    # With "scale" the scores keep their own leader; with "none" they are log-probabilities.
    calibration: CalibrationKind = "full"
    is_quick: bool = False  # starting processes would cost more than fitting

    @abstractmethod
    def fit(self, data: TrainingSet, seed: int) -> Fit:
        """Tunes, on `training.data.folds.subject_folds` of `data` alone, and fits. Uses one core."""

    @abstractmethod
    def known_samples(self) -> list[Sample]:
        """Small synthetic samples, none a subject's, that pass `recipe.extract`."""
