"""The spectrum assay's two trainers: tuning, out-of-fold scores and the final fit."""

from dataclasses import dataclass
from statistics import median_low
from typing import cast

import numpy as np

from models.analysis.bundle import MAX_FILE_BYTES
from models.analysis.manifest import CaptureSettings, TrainOptions
from models.analysis.model import mean_by_test, stack_rows
from models.assays.recipe import Arrays
from models.assays.spectrum.recipe import SpectrumRecipe
from models.errors import InputError
from models.records.samples import Bools, Floats, Ints, Sample, Spectrum
from training.data.cohort import Cohort
from training.fit.calibration import CalibrationKind
from training.fit.principal import Components, principal_components
from training.fit.spectrum import gtnc, ridge
from training.fit.spectrum.cohort_recipe import choose_recipe, known_samples
from training.fit.spectrum.graphs import gtnc_graph, ridge_graph
from training.fit.spectrum.summary import summarise
from training.fit.trainer import Fit, Trainer, TrainingSet

_FINE_FOLDS = 10
_MANY_SUBJECTS = 500
_GTNC_FOLDS = 3


class _Rows:
    """A training set with one item for each acquisition."""

    def __init__(self, data: TrainingSet) -> None:
        self._data = data
        self._sizes = [len(item.rows) for item in data.features]
        self.values = stack_rows(data.features).astype(np.float64)
        self.labels, self.groups = data.labels.repeat(self._sizes), data.groups.repeat(self._sizes)
        self._components: dict[bytes, Components] = {}

    def components(self, keep: Bools) -> Components:
        """Remembered, since they are costly, and the model and the input checks use the same folds."""
        if (key := keep.tobytes()) not in self._components:
            self._components[key] = principal_components(self.values[keep], ridge.SITES)
        return self._components[key]

    def folds(self, seed: int, count: int = 5) -> Ints:
        return self._data.folds(seed, count).repeat(self._sizes)

    def by_test(self, scores: Floats) -> Floats:
        return mean_by_test(scores, self._data.features)

    def summary(self, seed: int, scores: Floats) -> tuple[Arrays, Floats]:
        quality = np.concatenate([item.measures["quality"] for item in self._data.features])
        arrays, distances = summarise(
            self.values, quality, self.labels, self.groups, self.folds(seed), scores, self.components
        )
        return arrays, self.by_test(distances[:, None])[:, 0]


@dataclass(frozen=True, kw_only=True)
class _SpectrumTrainer(Trainer):
    recipe: SpectrumRecipe
    bond_dim: int

    def known_samples(self) -> list[Sample]:
        return known_samples(self.recipe)


@dataclass(frozen=True, kw_only=True)
class RidgeTrainer(_SpectrumTrainer):
    method: str = "ridge MPS"
    is_quick: bool = True

    def fit(self, data: TrainingSet, seed: int) -> Fit:
        rows = _Rows(data)

        def regression(keep: Bools) -> ridge.Regression:
            return ridge.Regression(
                rows.values[keep],
                rows.labels[keep],
                rows.groups[keep],
                data.class_count,
                seed,
                rows.components(keep),
            )

        def out_of_fold(settings: list[ridge.Setting], folds: Ints) -> list[Floats]:
            scores = np.empty((len(settings), len(folds), data.class_count))
            for fold in range(folds.max() + 1):
                scores[:, folds == fold] = regression(folds != fold).predict(
                    settings, rows.values[folds == fold]
                )
            return [rows.by_test(part) for part in scores]

        trials = out_of_fold(ridge.SETTINGS, rows.folds(seed))
        best = int(np.argmax([_agreement(scores, data) for scores in trials]))
        setting = ridge.SETTINGS[best]
        # Thresholds are set on these scores. With few subjects, a model that lacks a fifth of them is
        # noticeably worse than the final one, and would make it refer too much.
        few = len(np.unique(data.groups)) < _MANY_SUBJECTS
        scores = out_of_fold([setting], rows.folds(seed + 1, _FINE_FOLDS))[0] if few else trials[best]
        model = regression(np.ones(len(rows.values), bool)).model(setting, self.bond_dim)
        arrays, distances = rows.summary(seed, model(rows.values))
        return Fit(
            graph=ridge_graph(model),
            arrays=arrays,
            distances=distances,
            score_rows=model,
            out_of_fold=scores[None],
            chosen=setting._asdict() | {"sites": len(model.cores), "d": ridge.SITE_DIM, "chi": self.bond_dim},
        )


@dataclass(frozen=True, kw_only=True)
class GtncTrainer(_SpectrumTrainer):
    site_dim: int
    theta: float
    method: str = "GTNC"
    calibration: CalibrationKind = "none"

    def fit(self, data: TrainingSet, seed: int) -> Fit:
        rows = _Rows(data)

        def train(keep: Bools | slice) -> gtnc.Gtnc:
            return gtnc.train_gtnc(
                rows.values[keep], rows.labels[keep], self.site_dim, self.theta, self.bond_dim
            )

        folds = rows.folds(seed, _GTNC_FOLDS)
        scores = np.empty((len(folds), data.class_count))
        for fold in range(folds.max() + 1):
            scores[folds == fold] = train(folds != fold)(rows.values[folds == fold])
        model = train(slice(None))
        arrays, distances = rows.summary(seed, scores)
        return Fit(
            graph=gtnc_graph(model),
            arrays=arrays,
            distances=distances,
            score_rows=model,
            out_of_fold=rows.by_test(scores)[None],
            chosen={"sites": self.recipe.bins, "d": self.site_dim, "theta": self.theta, "chi": self.bond_dim},
        )


def make_trainer(cohort: Cohort, options: TrainOptions) -> Trainer:
    if not options.paper and (options.site_dim or options.theta):
        raise InputError("--site-dim and --theta set the paper's feature map, so they need --paper")
    spectra = [cast(Spectrum, entry.load()) for entry in cohort.entries]
    recipe = choose_recipe(spectra, [entry.source for entry in cohort.entries], options.paper)
    sizes = [len(spectrum.counts) for spectrum in spectra]
    capture = CaptureSettings(acquisitions=median_low(sizes))
    if not options.paper:
        bond_dim = options.bond_dim or ridge.usual_bond_dim(len(cohort.classes))
        # So few states are compressed without loss, and their spectra lie wholly within the sites' span.
        exact = sum(sizes) <= max(bond_dim, ridge.SITES)
        return RidgeTrainer(recipe=recipe, capture=capture, contains_subjects=exact, bond_dim=bond_dim)
    site_dim, bond_dim = options.site_dim or gtnc.SITE_DIM, options.bond_dim or gtnc.BOND_DIM
    size = 4 * len(cohort.classes) * recipe.bins * site_dim * bond_dim**2
    if size > 0.95 * MAX_FILE_BYTES:
        raise InputError(
            f"with d = {site_dim} and χ = {bond_dim} the model would take {size >> 20} MB, and a bundle holds "
            f"{MAX_FILE_BYTES >> 20}; lower --bond-dim or --site-dim"
        )
    return GtncTrainer(
        recipe=recipe,
        capture=capture,
        contains_subjects=True,
        bond_dim=bond_dim,
        site_dim=site_dim,
        theta=options.theta or gtnc.THETA,
    )


def _agreement(scores: Floats, data: TrainingSet) -> float:
    """The scores' correlation with the labels: a class-balanced Brier score, at the scale that suits them."""
    weights = ridge.fair_weights(data.labels, data.groups)
    right = scores[np.arange(len(scores)), data.labels]
    return float(weights @ right / np.sqrt(weights @ np.vecdot(scores, scores) + 1e-300))
