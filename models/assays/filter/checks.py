"""The checks on a deposit that need no training, and the measures for those that do."""

import numpy as np
from numpy.typing import ArrayLike

from models.assays.filter.deposit import Deposit, whole_cells
from models.assays.filter.holder import Bytes, Disc
from models.assays.filter.limits import Limits
from models.assays.filter.patches import dark_patches, sliding
from models.assays.filter.refusal import Refusal
from models.records.samples import Floats


def check_deposit(deposit: Deposit, disc: Disc, limits: Limits) -> None:
    """Raises Refusal for what no model could use."""
    inside = whole_cells()
    if deposit.paper < limits.min_paper_to_mark * disc.mark:
        raise Refusal("overloaded", f"it is only {deposit.paper / disc.mark:.0%} as bright as the index mark")
    if deposit.paper < limits.min_paper_level:
        raise Refusal("exposure_clipped", f"the filter is too dark, at level {deposit.paper:.0f} of 255")
    lightest, darkest = np.quantile(_mean_nearby(deposit.tone, 3)[inside], [0.1, 0.98])
    if deposit.specks < limits.min_specks and darkest - lightest < limits.min_stain:
        if deposit.clipped > limits.mostly_clipped:
            raise Refusal("exposure_clipped", "the filter is pure white")
        raise Refusal("blank", "no deposit stands out from the paper")
    cover = np.count_nonzero(deposit.mask) / (deposit.mask.size * inside.mean())
    if deposit.specks > limits.dense_specks and np.median(deposit.veil[inside]) > limits.max_veil:
        raise Refusal("overloaded", "no paper shows between the specks")
    if cover > limits.max_cover:
        raise Refusal("overloaded", f"deposit covers {min(cover, 1):.0%} of it")


def check_collected(deposit: Deposit, limits: Limits) -> None:
    """With no model to say what deposits look like, only stark faults can be told. Raises Refusal."""
    if deposit.clipped > limits.mostly_clipped:
        raise Refusal("exposure_clipped", f"{deposit.clipped:.0%} of the paper is pure white")
    solid = sliding(deposit.veil, 2, np.minimum)
    factor, offset = limits.solid_patch
    if (
        deposit.specks >= limits.min_specks
        and (solid > offset + factor * _mean_nearby(deposit.tone, 9)).any()
    ):
        raise Refusal("smudge", "there is a solid patch among the specks")


def measure_for_screening(picture: Bytes, deposit: Deposit) -> dict[str, ArrayLike]:
    """What `screen` compares with the training photos."""
    inside = whole_cells()
    return {
        "patches": dark_patches(picture, deposit),
        # As specks, and as a stain.
        "dose": [_usual(deposit.grain[inside]) * deposit.contrast, _usual(deposit.tone[inside])],
        "speckled": deposit.speckled,
        "clipped": deposit.clipped,
        "darkest": deposit.paper * (1 - deposit.contrast) / 255,
        "sharpness": deposit.sharpness,
    }


def _mean_nearby(depths: Floats, window: int) -> Floats:
    cells = sliding(whole_cells().astype(np.float32), window, np.add)
    return sliding(depths, window, np.add) / np.maximum(cells, 1)


def _usual(depths: Floats) -> float:
    """A mean that a smudge hardly moves."""
    return max(float(np.minimum(depths, np.quantile(depths, 0.9) + 0.1 * depths.mean()).mean()), 1e-6)
