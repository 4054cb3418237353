"""The spectrum assay's recipe: the settings that a bundle stores, and the steps that they drive."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal, Self, cast

import numpy as np

from models.assays.recipe import Arrays, Features, ScoreRows, Screened
from models.assays.spectrum.alignment import Aligner
from models.assays.spectrum.baseline import Baseline
from models.assays.spectrum.explain import explain_bands
from models.assays.spectrum.familiarity import screen
from models.assays.spectrum.preprocess import (
    FAULTS,
    Binning,
    Change,
    Preprocessor,
    check_axis,
    enough_are_sound,
)
from models.records.codes import Rejection
from models.records.explanation import Explanation
from models.records.samples import Floats, Ints, Sample, Spectrum

BIN_CM1 = 4.0
MIN_RANGE_CM1 = 100.0
MAX_STEP_CM1 = 20.0
MIN_BINS = 16
MAX_BINS = 4096
_MAX_DEFAULT_BINS = 512
_BATCH_ROWS = 64  # few enough to stay in the processor's cache


@dataclass(frozen=True)
class SpectrumRecipe:
    low_cm1: float
    high_cm1: float
    bins: int
    normalisation: Literal["standard", "unit_range"] = "standard"  # mean 0 and deviation 1, or from 0 to 1
    spike_cm1: float = 3.9  # the widest peak that may be a spike
    stiffness_cm1: float = 40.0  # the baseline follows nothing narrower
    asymmetry: float = 0.01  # the weight of points above the baseline
    max_step_cm1: float = MAX_STEP_CM1  # between pixels; more if the cohort's own axis has a gap
    # The mean spectrum that axes are aligned to, if they are. It is too long to hash for every sample.
    template: tuple[float, ...] = field(default=(), hash=False)

    @classmethod
    def for_range(cls, low_cm1: float, high_cm1: float) -> Self:
        bins = round((high_cm1 - low_cm1) / BIN_CM1)
        return cls(float(low_cm1), float(high_cm1), min(max(bins, MIN_BINS), _MAX_DEFAULT_BINS))

    @classmethod
    def for_collection(cls, sample: Sample) -> Self:
        shift_cm1 = cast(Spectrum, sample).shift_cm1
        recipe = cls.for_range(shift_cm1[0], max(shift_cm1[-1], shift_cm1[0] + MIN_RANGE_CM1))
        return replace(recipe, max_step_cm1=np.inf)

    def is_usable(self) -> bool:
        return (
            MIN_BINS <= self.bins <= MAX_BINS
            and MIN_RANGE_CM1 <= self.high_cm1 - self.low_cm1 <= 500 * self.stiffness_cm1 <= 1e6
            and len(self.template) in (0, self.bins)
            and bool(np.isfinite(self.template).all())
            and 0 <= self.spike_cm1 <= 100
            and self.max_step_cm1 > 0
            and 0 < self.asymmetry < 1
        )

    @cached_property
    def edges_cm1(self) -> Floats:
        return np.linspace(self.low_cm1, self.high_cm1, self.bins + 1)

    @cached_property
    def centres_cm1(self) -> Floats:
        """The Raman shift of each column of `Features.rows`."""
        return (self.edges_cm1[1:] + self.edges_cm1[:-1]) / 2

    @property
    def bin_cm1(self) -> float:
        return (self.high_cm1 - self.low_cm1) / self.bins

    def extract(self, samples: Sequence[Sample]) -> list[Features | Rejection]:
        spectra = cast(Sequence[Spectrum], samples)
        by_axis: dict[bytes, list[int]] = {}
        for at, spectrum in enumerate(spectra):
            by_axis.setdefault(np.asarray(spectrum.shift_cm1, np.float64).tobytes(), []).append(at)
        answers: dict[int, Features | Rejection] = {}
        for axis, places in by_axis.items():
            preprocess = _preprocessor(self, axis)
            if isinstance(preprocess, Rejection):
                answers.update(dict.fromkeys(places, preprocess))
                continue
            for start in range(0, len(places), _BATCH_ROWS):
                batch = places[start : start + _BATCH_ROWS]
                answers.update(
                    zip(batch, self.extract_batch(preprocess, [spectra[at] for at in batch]), strict=True)
                )
        return [answers[at] for at in range(len(spectra))]

    def screen(self, arrays: Arrays, features: Sequence[Features]) -> list[Screened]:
        return screen(arrays, features)

    def doubts(self, arrays: Arrays, features: Sequence[Features]) -> Floats:
        return np.zeros(len(features))

    def explain(
        self, arrays: Arrays, score_rows: ScoreRows, features: Sequence[Features], leaders: Ints
    ) -> list[Explanation]:
        return explain_bands(self.centres_cm1, arrays, score_rows, features, leaders)

    def extract_batch(
        self, preprocess: Preprocessor, spectra: Sequence[Spectrum], change: Change | None = None
    ) -> list[Features | Rejection]:
        """For spectra on one axis."""
        processed = preprocess(np.concatenate([spectrum.counts for spectrum in spectra]), change)
        rows = processed.standardised.astype(np.float32)
        if self.normalisation == "unit_range":
            rows = unit_range(rows)
        faulty = list(map(any, processed.faults.tolist()))
        answers: list[Features | Rejection] = []
        stop = 0
        for spectrum in spectra:
            start, stop = stop, stop + len(spectrum.counts)
            kept = [at for at in range(start, stop) if not faulty[at]]
            if spectrum.saturated:
                answers.append(Rejection("clipped", "the detector saturated"))
            elif not enough_are_sound(len(kept), stop - start):
                answers.append(FAULTS[processed.faults[start:stop].any(axis=0).argmax()])
            else:
                answers.append(Features(rows.take(kept, 0), {"quality": processed.quality.take(kept, 0)}))
        return answers


def unit_range(rows: Floats) -> Floats:
    """Each row from 0 to 1, as the paper's feature map takes it."""
    raised = rows - rows.min(axis=1, keepdims=True)
    return np.asarray(raised / np.maximum(raised.max(axis=1, keepdims=True), 1e-6))


@lru_cache(maxsize=4)
def _binning(recipe: SpectrumRecipe) -> Binning:
    template = np.array(recipe.template) if recipe.template else None
    baseline = Baseline(recipe.bins, recipe.stiffness_cm1 / recipe.bin_cm1, recipe.asymmetry, template)
    aligner = None if template is None else Aligner(recipe.centres_cm1, template, baseline)
    return Binning(recipe.edges_cm1, baseline, aligner)


@lru_cache(maxsize=8)
def _preprocessor(recipe: SpectrumRecipe, axis: bytes) -> Preprocessor | Rejection:
    shift_cm1 = np.frombuffer(axis)
    return check_axis(shift_cm1, recipe.edges_cm1, recipe.max_step_cm1) or Preprocessor(
        shift_cm1, _binning(recipe), recipe.spike_cm1
    )
