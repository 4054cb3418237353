"""The spectrum assay's trainers."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median_low
from typing import Any, Literal, cast

import numpy as np

from models.assay import mean_by_test, stack_rows
from models.errors import InputError
from models.raman.recipe import RamanRecipe
from models.samples import Sample, Spectrum
from training.cohort import Cohort
from training.folds import subject_folds
from training.mps.graphs import ridge_graph
from training.mps.ridge import SETTINGS, Regression
from training.mps.summary import summarise
from training.trainer import Fit, Trainer, TrainingSet, TrainOptions


@dataclass(frozen=True)
class RidgeTrainer:
    recipe: RamanRecipe
    capture: Mapping[str, Any]
    method: str = "ridge MPS"
    contains_subjects: bool = False
    calibration: Literal["full"] = "full"

    def fit(self, data: TrainingSet, seed: int) -> Fit:
        rows = stack_rows(data.features).astype(np.float64)
        sizes = [len(item.rows) for item in data.features]
        labels = data.labels.repeat(sizes)
        folds = subject_folds(data.labels, data.groups, seed).repeat(sizes)
        scores = np.empty((len(SETTINGS), len(rows), data.class_count))
        for fold in np.unique(folds):
            held = folds == fold
            regression = Regression(rows[~held], labels[~held], data.class_count, seed)
            scores[:, held] = [regression.predict(setting, rows[held]) for setting in SETTINGS]
        best = int(((scores - np.eye(data.class_count)[labels]) ** 2).sum(axis=(1, 2)).argmin())
        model = Regression(rows, labels, data.class_count, seed).model(SETTINGS[best])
        signal_to_noise = np.concatenate([item.measures["signal_to_noise"] for item in data.features])
        return Fit(
            graph=ridge_graph(model),
            arrays=summarise(rows, signal_to_noise, folds, model(rows)),
            score_rows=model,
            out_of_fold=mean_by_test(scores[best], data.features)[None],
            chosen=dict(zip(("whitening", "gamma", "ridge"), SETTINGS[best], strict=True)),
        )

    def known_samples(self) -> list[Sample]:
        """Made-up bands on a slope, with a spike, on an axis that is not the model's."""
        rng = np.random.default_rng(0)
        along = np.linspace(0, 1, 3 * self.recipe.bins + 1)
        shift_cm1 = self.recipe.low_cm1 + along * (self.recipe.high_cm1 - self.recipe.low_cm1)
        samples: list[Sample] = []
        for _ in range(2):
            bands = rng.uniform(500, 3000, 8) @ (1 / (1 + ((along - rng.random((8, 1))) / 0.012) ** 2))
            counts = rng.normal(4000 - 1500 * along + bands, 10).round()
            counts[len(counts) // 3] += 300
            samples.append(Spectrum(shift_cm1, counts[None], simulated=True))
        return samples


def make_trainer(cohort: Cohort, options: TrainOptions) -> Trainer:
    spectra = (cast(Spectrum, entry.load()) for entry in cohort.entries)
    lows, highs, sizes = zip(
        *((s.shift_cm1[0], s.shift_cm1[-1], len(s.counts)) for s in spectra), strict=True
    )
    if min(highs) <= max(lows):
        raise InputError(f"{cohort.path}: its spectra have no range of Raman shifts in common")
    return RidgeTrainer(RamanRecipe.for_range(max(lows), min(highs)), {"acquisitions": median_low(sizes)})
