"""The filter assay's `Trainer`."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from models.assay import stack_rows
from models.filter.recipe import FilterRecipe
from models.filter.screen import novelty
from models.samples import Floats, Ints, Photo, Sample, TileDimensions
from training.cohort import Cohort
from training.folds import subject_folds
from training.simulate.photo import Scene, photograph
from training.svm import tuning
from training.svm.machine import Machine, fit_paper
from training.trainer import Fit, TrainingSet, TrainOptions


@dataclass(frozen=True)
class SvmTrainer:
    recipe: FilterRecipe
    capture: Mapping[str, Any]

    @property
    def method(self) -> str:
        return "fractal SVM (paper)" if self.recipe.features == "paper" else "fractal SVM"

    @property
    def contains_subjects(self) -> bool:
        """The paper's support vectors are subjects' tile dimensions; the default's are a few projections."""
        return self.recipe.features == "paper"

    @property
    def calibration(self) -> Literal["full", "scale"]:
        return "scale" if self.recipe.features == "paper" else "full"

    def fit(self, data: TrainingSet, seed: int) -> Fit:
        rows, labels = stack_rows(data.features), data.labels
        folds = subject_folds(labels, data.groups, seed)
        fit: Callable[[Floats, Ints], Machine] = fit_paper
        chosen: dict[str, Any] = {"C": 100, "gamma": 1 / 32}
        used = np.arange(rows.shape[1])
        if self.recipe.features != "paper":

            def loss(settings: tuning.Settings) -> float:
                scores = _out_of_fold(partial(tuning.fit_default, settings=settings), rows, labels, folds)
                return float(np.clip(1 - scores[np.arange(len(labels)), labels], 0, 2).mean())

            best = min(tuning.candidates(self.recipe.features == "pattern"), key=loss)
            fit, chosen = partial(tuning.fit_default, settings=best), asdict(best)
            used = tuning.columns(best.blocks, rows.shape[1])
        machine = fit(rows, labels)
        dimensions = np.stack([item.measures["dimensions"] for item in data.features])
        reference = dimensions if data.healthy is None else dimensions[labels == data.healthy]

        def gate(part: Floats) -> dict[str, Any]:
            centre = part[:, used].mean(axis=0)
            return {"columns": used, "centre": centre, "whiten": tuning.whitener(part[:, used] - centre, 0.5)}

        distances = [novelty(gate(rows[folds != fold]), rows[folds == fold]) for fold in np.unique(folds)]
        arrays = gate(rows) | {
            "max_novelty": np.array(1.8 * np.quantile(np.concatenate(distances), 0.95)),
            "reference": reference.mean(axis=0),
            "reference_spread": reference.std(axis=0) + 0.02,
            "reference_is_healthy": np.array(data.healthy is not None),
            **{name: np.array(value) for name, value in self.capture.items()},
        }
        scores = _out_of_fold(fit, rows, labels, folds)[None]
        return Fit(machine.to_onnx(), arrays, machine.score_rows, scores, chosen)

    def known_samples(self) -> list[Sample]:
        rng = np.random.default_rng(0)
        scene = Scene(side=400, radius=0.5, noise=0) if self.recipe.cropped else Scene(400, turn=0.4, noise=0)
        return [Photo(photograph(rng.normal(0.1, 0.45, (2, 2500)), rng, scene), simulated=True)]


def make_trainer(cohort: Cohort, options: TrainOptions) -> SvmTrainer:
    from_table = isinstance(cohort.entries[0].load(), TileDimensions)
    features: Any = "paper" if options.paper else "centred" if from_table else "pattern"
    flows = [float(cell) for cell in cohort.metadata.get("flow", ()) if cell]
    capture = {"flow_l_min": [round(0.95 * min(flows), 1), round(1.05 * max(flows), 1)]} if flows else {}
    return SvmTrainer(FilterRecipe(features, options.cropped), capture)


def _out_of_fold(fit: Callable[[Floats, Ints], Machine], rows: Floats, labels: Ints, folds: Ints) -> Floats:
    scores = np.empty((len(rows), labels.max() + 1))
    for fold in np.unique(folds):
        held = folds == fold
        scores[held] = fit(rows[~held], labels[~held]).score_rows(rows[held])
    return scores
