"""What `train` asks of a method. The folds, calibration, thresholds and export are the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from models.analysis.manifest import CaptureSettings
from models.assays.recipe import Arrays, Features, Recipe, ScoreRows
from models.records.samples import Bools, Floats, Ints, Sample
from training.data.folds import block_folds, subject_folds
from training.fit.calibration import CalibrationKind


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Tests that passed the recipe's checks. Every class has at least two groups."""

    features: Sequence[Features]
    labels: Ints  # by test, in range(class_count)
    groups: Ints  # by test: its subject, merged with any that shares a duplicate sample
    class_count: int
    healthy: int | None
    cohorts: Ints | None = None  # by test, when several cohorts were merged
    blocks: Ints | None = None  # by test: the site, device, batch or lot that validation holds out whole

    @property
    def sites(self) -> Ints:
        """By test: the number of its cohort."""
        return np.zeros_like(self.labels) if self.cohorts is None else self.cohorts

    def folds(self, seed: int, count: int = 5) -> Ints:
        """The fold of each test. Blocks are kept whole if enough of them are here, and subjects always."""
        whole = (
            None if self.blocks is None else block_folds(self.labels, self.groups, self.blocks, seed, count)
        )
        # Each cohort's classes are dealt out apart, so that a small cohort is in every fold's training set.
        strata = self.labels * (self.sites.max() + 1) + self.sites
        return subject_folds(strata, self.groups, seed, count) if whole is None else whole

    def take(self, keep: Bools) -> "TrainingSet":
        return replace(
            self,
            features=[self.features[at] for at in np.flatnonzero(keep).tolist()],
            labels=self.labels[keep],
            groups=self.groups[keep],
            cohorts=None if self.cohorts is None else self.cohorts[keep],
            blocks=None if self.blocks is None else self.blocks[keep],
        )


@dataclass(frozen=True, eq=False)
class Fit:
    graph: bytes  # ONNX, as models.analysis.runtime.Graph runs it; the same bytes for the same data and seed
    arrays: Arrays  # for Recipe.screen and Recipe.explain
    score_rows: ScoreRows  # the trainer's own arithmetic, which the exported graph must match; picklable
    # (repeats, tests, classes): each test's mean row score from a model fitted without its fold.
    # The first repeat is of the tests as they were measured; the others may be variants of them.
    out_of_fold: Floats
    distances: Floats  # by test, out of fold: as in models.assays.recipe.Screened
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
        """Tunes, on `data.folds` alone, and fits. Uses one core."""

    @abstractmethod
    def known_samples(self) -> list[Sample]:
        """Small synthetic samples, none a subject's, that pass `recipe.extract`."""
