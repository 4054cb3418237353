"""The spectrum assay's two trainers: tuning, out-of-fold scores and the final fit."""

from dataclasses import asdict, dataclass
from statistics import median_low
from typing import cast

import numpy as np

from models.analysis.bundle import MAX_FILE_BYTES
from models.analysis.manifest import CaptureSettings, TrainOptions
from models.assays.spectrum.recipe import SpectrumRecipe
from models.errors import InputError
from models.records.samples import Bools, Floats, Ints, Sample, Spectrum
from training.data.cohort import Cohort
from training.fit.calibration import CalibrationKind
from training.fit.spectrum import gtnc, ridge
from training.fit.spectrum.cohort_recipe import choose_recipe, known_samples
from training.fit.spectrum.graphs import gtnc_graph, ridge_graph
from training.fit.spectrum.rows import Rows
from training.fit.spectrum.summary import summarise
from training.fit.spectrum.variants import TrainingRecipe
from training.fit.trainer import Fit, Trainer, TrainingSet

_FINE_FOLDS = 10
_MANY_SUBJECTS = 500
_GTNC_FOLDS = 3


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
        # Once glibc has freed a block this large, it reuses the kernels' memory and does not fault it in anew.
        np.empty(30 << 20, np.uint8)
        rows = Rows(data, seed)

        def regression(keep: Bools) -> ridge.Regression:
            return ridge.Regression(
                rows.values[keep],
                rows.labels[keep],
                rows.groups[keep],
                data.class_count,
                seed,
                rows.components(keep),
            )

        def out_of_fold(settings: list[ridge.Setting], folds: Ints) -> Floats:
            scores = np.empty((len(settings), len(folds), data.class_count))
            for fold in range(folds.max() + 1):
                scores[:, folds == fold] = regression(folds != fold).predict(
                    settings, rows.values[folds == fold]
                )
            return scores

        trials = out_of_fold(ridge.SETTINGS, rows.folds(seed))
        best = int(np.argmax([_agreement(scores, rows) for scores in trials]))
        setting = ridge.SETTINGS[best]
        # Thresholds are set on these scores. With few subjects, a model that lacks a fifth of them is
        # noticeably worse than the final one, and would make it refer too much.
        few = len(np.unique(data.groups)) < _MANY_SUBJECTS
        scores = out_of_fold([setting], rows.folds(seed + 1, _FINE_FOLDS))[0] if few else trials[best]
        model = regression(np.ones(len(rows.values), bool)).model(setting, self.bond_dim)
        arrays, distances = summarise(rows, rows.folds(seed), model(rows.values[rows.measured]))
        return Fit(
            graph=ridge_graph(model),
            arrays=arrays,
            distances=distances,
            score_rows=model,
            out_of_fold=rows.by_test(scores)[None],
            chosen=setting._asdict() | {"sites": len(model.cores), "d": ridge.SITE_DIM, "chi": self.bond_dim},
        )


@dataclass(frozen=True, kw_only=True)
class GtncTrainer(_SpectrumTrainer):
    site_dim: int
    theta: float
    method: str = "GTNC"
    calibration: CalibrationKind = "none"

    def fit(self, data: TrainingSet, seed: int) -> Fit:
        rows = Rows(data, seed)

        def train(keep: Bools | slice) -> gtnc.Gtnc:
            return gtnc.train_gtnc(
                rows.values[keep], rows.labels[keep], self.site_dim, self.theta, self.bond_dim
            )

        folds = rows.folds(seed, _GTNC_FOLDS)
        scores = np.empty((len(folds), data.class_count))
        for fold in range(folds.max() + 1):
            scores[folds == fold] = train(folds != fold)(rows.values[folds == fold])
        model = train(slice(None))
        arrays, distances = summarise(rows, rows.folds(seed), scores)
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
        return RidgeTrainer(
            recipe=TrainingRecipe(**asdict(recipe)),
            capture=capture,
            contains_subjects=exact,
            bond_dim=bond_dim,
        )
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


def _agreement(scores: Floats, rows: Rows) -> float:
    """The scores' correlation with the labels: a class-balanced Brier score, at the scale that suits them."""
    weights = ridge.fair_weights(rows.labels, rows.groups)
    right = scores[np.arange(len(scores)), rows.labels]
    return float(weights @ right / np.sqrt(weights @ np.vecdot(scores, scores) + 1e-300))
