"""The filter assay's part of the analysis path."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from models.assays.filter.checks import check_collected, check_deposit, measure_for_screening
from models.assays.filter.deposit import Deposit, measure_deposit
from models.assays.filter.explanation import compare
from models.assays.filter.features import centred, pattern_row, tile_dimensions, used_tiles
from models.assays.filter.holder import Bytes, as_bytes, register
from models.assays.filter.limits import Limits
from models.assays.filter.refusal import Refusal
from models.assays.filter.screen import low_dose_doubt, screen
from models.assays.filter.tiles import PAPER_GRID
from models.assays.recipe import Arrays, Features, ScoreRows, Screened
from models.records.codes import Rejection
from models.records.explanation import Explanation
from models.records.samples import Floats, Ints, Photo, Sample, TileDimensions

# The paper's 32 dimensions; the same less their mean; or `features.pattern_row`, which needs a photo.
FeatureSet = Literal["paper", "centred", "pattern"]


@dataclass(frozen=True)
class FilterRecipe:
    features: FeatureSet = "pattern"
    cropped: bool = False  # pictures show the upright disc alone, without the holder
    collecting: bool = False  # there is no model, so `screen` will not follow; never in a bundle
    fine_maps: bool = True  # see `features.pattern_row`
    limits: Limits = field(default_factory=Limits)
    # It covers everything from the resize filter to the threshold: each of them moves the features.
    version: Literal[3] = 3

    def is_usable(self) -> bool:
        return not self.collecting

    @classmethod
    def for_collection(cls, sample: Sample) -> Self:
        return cls("paper", collecting=True)

    def extract(self, samples: Sequence[Sample]) -> list[Features | Rejection]:
        extracted: list[Features | Rejection] = []
        for sample in samples:
            try:
                extracted.append(self._extract(sample))
            except Refusal as refusal:
                extracted.append(refusal.rejection)
        return extracted

    def screen(self, arrays: Arrays, features: Sequence[Features]) -> list[Screened]:
        return [screen(arrays, self.limits, item) for item in features]

    def doubts(self, arrays: Arrays, features: Sequence[Features]) -> Floats:
        return np.array([low_dose_doubt(arrays, item.measures) for item in features])

    def explain(
        self, arrays: Arrays, score_rows: ScoreRows, features: Sequence[Features], leaders: Ints
    ) -> list[Explanation]:
        kind = "healthy" if arrays["reference_is_healthy"] else "training"
        return [
            compare(item.measures["dimensions"], arrays["reference"], kind, arrays["reference_spread"])
            for item in features
        ]

    def measure(self, picture: Bytes, deposit: Deposit) -> dict[str, ArrayLike]:
        """What is kept of a photo beside its features."""
        return measure_for_screening(picture, deposit)

    def _extract(self, sample: Sample) -> Features:
        assert isinstance(sample, Photo | TileDimensions)
        measures: dict[str, ArrayLike] = {}
        if isinstance(sample, Photo):
            picture, disc = register(as_bytes(sample.pixels), self.cropped, self.limits)
            deposit = measure_deposit(picture)
            check_deposit(deposit, disc, self.limits)
            if self.collecting:
                check_collected(deposit, self.limits)
            row = dimensions = tile_dimensions(deposit, PAPER_GRID)
            if self.features == "pattern":
                row = pattern_row(deposit, self.fine_maps)
            measures = self.measure(picture, deposit) | {"blur": disc.blur, "pixel": 1 / disc.radius_px}
        elif self.features == "pattern":
            raise Refusal("unlike_training", "the model needs a photo, not tile dimensions")
        else:
            row = dimensions = _checked(sample.dimensions)
        if self.features == "centred":
            row = centred(dimensions)
        measures["dimensions"] = dimensions
        if sample.flow_l_min is not None:
            measures["flow_l_min"] = sample.flow_l_min
        return Features(row[None], {name: np.asarray(value) for name, value in measures.items()})


def _checked(dimensions: Floats) -> Floats:
    """The 32 dimensions of a table's row."""
    used = used_tiles(PAPER_GRID).ravel()
    dimensions = np.asarray(dimensions[used] if len(dimensions) == len(used) else dimensions, np.float64)
    if len(dimensions) != used.sum() or not np.isfinite(dimensions).all():
        raise Refusal("not_finite", "a tile has no dimension")
    if not dimensions.any():
        raise Refusal("blank", "every tile's dimension is 0")
    return dimensions
