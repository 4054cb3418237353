"""The filter assay's part of the analysis path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np

from models.assays.filter.checks import check_collected, check_deposit, measure_for_screening
from models.assays.filter.deposit import Deposit, measure_deposit
from models.assays.filter.explanation import compare
from models.assays.filter.features import PAPER_GRID, centred, pattern_row, tile_dimensions, used_tiles
from models.assays.filter.holder import Bytes, as_bytes, register
from models.assays.filter.refusal import Refusal
from models.assays.filter.screen import low_dose_doubt, screen
from models.assays.recipe import Arrays, Features, ScoreRows
from models.records.codes import Rejection
from models.records.explanation import Explanation
from models.records.samples import Floats, Ints, Photo, Sample, TileDimensions

# A version covers everything from the resize filter to the threshold: each of them moves the features.
VERSION = 2  # 1 has no fine maps

# The paper's 32 dimensions; the same less their mean; or `features.pattern_row`, which needs a photo.
FeatureSet = Literal["paper", "centred", "pattern"]


@dataclass(frozen=True)
class FilterRecipe:
    features: FeatureSet = "pattern"
    cropped: bool = False  # pictures show the upright disc alone, without the holder
    collecting: bool = False  # there is no model, so `screen` will not follow; never in a bundle
    version: int = VERSION

    @classmethod
    def from_json(cls, settings: Mapping[str, Any]) -> Self:
        if settings["version"] not in range(1, VERSION + 1):
            raise ValueError(
                f"its filter recipe has version {settings['version']}, and this reads up to {VERSION}"
            )
        if settings["features"] not in get_args(FeatureSet) or not isinstance(settings["cropped"], bool):
            raise ValueError("filter recipe")
        return cls(settings["features"], settings["cropped"], version=settings["version"])

    @classmethod
    def for_collection(cls, sample: Sample) -> Self:
        return cls("paper", collecting=True)

    def to_json(self) -> dict[str, Any]:
        return {"version": self.version, "features": self.features, "cropped": self.cropped}

    def extract(self, samples: Sequence[Sample]) -> list[Features | Rejection]:
        extracted: list[Features | Rejection] = []
        for sample in samples:
            try:
                extracted.append(self._extract(sample))
            except Refusal as refusal:
                extracted.append(refusal.rejection)
        return extracted

    def screen(self, arrays: Arrays, features: Sequence[Features]) -> list[Rejection | None]:
        return [screen(arrays, item) for item in features]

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

    def measure(self, picture: Bytes, deposit: Deposit) -> dict[str, Any]:
        """What is kept of a photo beside its features."""
        return measure_for_screening(picture, deposit)

    def _extract(self, sample: Sample) -> Features:
        assert isinstance(sample, Photo | TileDimensions)
        measures: dict[str, Any] = {}
        if isinstance(sample, Photo):
            picture, disc = register(as_bytes(sample.pixels), self.cropped)
            deposit = measure_deposit(picture)
            check_deposit(deposit, disc)
            if self.collecting:
                check_collected(deposit)
            row = dimensions = tile_dimensions(deposit, PAPER_GRID)
            if self.features == "pattern":
                row = pattern_row(deposit, fine=self.version > 1)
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
