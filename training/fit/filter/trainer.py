"""The filter assay's `Trainer`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from models.analysis.manifest import CaptureSettings, TrainOptions
from models.analysis.model import stack_rows
from models.assays.filter.recipe import FeatureSet, FilterRecipe
from models.errors import InputError
from models.io.readers.sample_columns import read_flow
from models.records.codes import Rejection
from models.records.samples import Photo, Sample, TileDimensions
from training.data.cohort import Cohort
from training.fit.filter import limits, tuning
from training.fit.filter.machine import PAPER_SETTINGS, fit_paper
from training.fit.filter.variants import TrainingRecipe
from training.fit.trainer import Fit, Trainer, TrainingSet
from training.simulate.photo import Scene, photograph

FLOW_TOLERANCE = 0.05  # of a flow meter's reading


@dataclass(frozen=True, kw_only=True)
class SvmTrainer(Trainer):
    recipe: FilterRecipe

    def fit(self, data: TrainingSet, seed: int) -> Fit:
        labels, measures = data.labels, [item.measures for item in data.features]
        folds = data.folds(seed)
        versions, speckled = stack_rows(data.features)[None], None
        if self.recipe.features == "pattern":
            variants = np.stack([item["variant_rows"] for item in measures], axis=1)
            versions = np.concatenate([versions, variants], dtype=np.float32)
            speckled = limits.is_speckled(measures)
            del variants

        # The variants count as repeats out of fold, so that the thresholds allow for such photos too.
        if self.recipe.features == "paper":
            rows, chosen = versions[0], PAPER_SETTINGS
            out_of_fold = tuning.out_of_fold(
                lambda fold: fit_paper(rows[folds != fold], labels[folds != fold]), versions, folds
            )
            machine = fit_paper(rows, labels)
            weights = machine.projection
        else:
            settings, out_of_fold = tuning.tune(versions, labels, folds, speckled)
            machine, chosen = tuning.fit_default(versions, labels, settings), settings.for_card()
            weights = tuning.outline(versions[0], settings)

        novelty, distances = limits.novelty_limits(versions, weights, folds)
        arrays: dict[str, ArrayLike] = {**novelty}
        if self.capture.flow_l_min:
            arrays["flow_l_min"] = self.capture.flow_l_min
        dimensions = np.stack([item["dimensions"] for item in measures])
        arrays["mean_dimension"] = limits.mean_dimension_range(dimensions)
        arrays |= limits.reference(dimensions, labels, data.healthy)
        if all("dose" in item for item in measures):
            arrays |= limits.photo_limits(measures, labels, folds, self.recipe)
            arrays |= limits.low_dose_margin(out_of_fold[0], labels)
        return Fit(
            machine.to_onnx(),
            {name: np.asarray(value) for name, value in arrays.items()},
            machine.score_rows,
            out_of_fold,
            distances,
            chosen,
        )

    def known_samples(self) -> list[Sample]:
        rng = np.random.default_rng(0)
        scene = Scene(400, radius=0.5, noise=0) if self.recipe.cropped else Scene(400, turn=0.4, noise=0)
        return [Photo(photograph(rng.normal(0.1, 0.45, (2, 2500)), rng, scene), simulated=True)]


def make_trainer(cohort: Cohort, options: TrainOptions) -> SvmTrainer:
    """Raises InputError if the pictures have no holder and `options` does not say so."""
    some = [entry.load() for entry in cohort.entries[:: -(-len(cohort.entries) // 3)]]
    from_table = any(isinstance(sample, TileDimensions) for sample in some)
    if not (from_table or options.cropped) and all(map(_looks_cropped, some)):
        raise InputError(
            f"{cohort.path}: its pictures show no holder; if they are cropped to the disc, give --cropped"
        )
    features: FeatureSet = "paper" if options.paper else "centred" if from_table else "pattern"
    return SvmTrainer(
        method="fractal SVM (paper)" if options.paper else "fractal SVM",
        recipe=TrainingRecipe(features, options.cropped),
        capture=_capture(cohort),
        # The paper's support vectors are subjects' tile dimensions; the default's are a few projections.
        contains_subjects=options.paper,
        calibration="scale" if options.paper else "full",
    )


def _looks_cropped(sample: Sample) -> bool:
    in_holder, alone = (FilterRecipe("paper", cropped).extract([sample])[0] for cropped in (False, True))
    no_holder = isinstance(in_holder, Rejection) and in_holder.code in ("no_disc", "disc_cut_off")
    return no_holder and not isinstance(alone, Rejection)


def _capture(cohort: Cohort) -> CaptureSettings:
    flows = [flow for flow in map(read_flow, cohort.metadata.get("flow", ())) if flow is not None]
    if not flows:
        return CaptureSettings()
    low, high = min(flows) * (1 - FLOW_TOLERANCE), max(flows) * (1 + FLOW_TOLERANCE)
    return CaptureSettings(flow_l_min=(round(low, 1), round(high, 1)))
