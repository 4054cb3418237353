"""The checks on a deposit that need no training, and the measures for those that do."""

from typing import Any

import numpy as np

from models.assays.filter.deposit import MIN_SPECKS, Deposit, whole_cells
from models.assays.filter.holder import Bytes, Disc
from models.assays.filter.patches import dark_patches, sliding
from models.assays.filter.refusal import Refusal
from models.records.samples import Floats

MIN_PAPER_LEVEL = 30  # of 255
MIN_STAIN = 0.03  # optical depth; paper and light alone vary less than this
MAX_COVER = 0.8
MAX_VEIL = 0.7  # optical depth
MOSTLY_CLIPPED = 0.5


def check_deposit(deposit: Deposit, disc: Disc) -> None:
    """Raises Refusal for what no model could use."""
    inside = whole_cells()
    if deposit.paper < 0.4 * disc.mark:
        raise Refusal("overloaded", "none of it is half as bright as the index mark")
    if deposit.paper < MIN_PAPER_LEVEL:
        raise Refusal("exposure_clipped", f"the filter is too dark, at level {deposit.paper:.0f} of 255")
    lightest, darkest = np.quantile(_mean_nearby(deposit.tone, 3)[inside], [0.1, 0.98])
    if deposit.specks < MIN_SPECKS and darkest - lightest < MIN_STAIN:
        if deposit.clipped > MOSTLY_CLIPPED:
            raise Refusal("exposure_clipped", "the filter is pure white")
        raise Refusal("blank", "no deposit stands out from the paper")
    cover = np.count_nonzero(deposit.mask) / (deposit.mask.size * inside.mean())
    if deposit.specks > 0.01 and np.median(deposit.veil[inside]) > MAX_VEIL:
        raise Refusal("overloaded", "no paper shows between the specks")
    if cover > MAX_COVER:
        raise Refusal("overloaded", f"deposit covers {min(cover, 1):.0%} of it")


def check_collected(deposit: Deposit) -> None:
    """With no model to say what deposits look like, only stark faults can be told. Raises Refusal."""
    if deposit.clipped > MOSTLY_CLIPPED:
        raise Refusal("exposure_clipped", f"{deposit.clipped:.0%} of the paper is pure white")
    solid = sliding(deposit.veil, 2, np.minimum)
    if deposit.specks >= MIN_SPECKS and (solid > 0.15 + 1.5 * _mean_nearby(deposit.tone, 9)).any():
        raise Refusal("smudge", "there is a solid patch among the specks")


def measure_for_screening(picture: Bytes, deposit: Deposit) -> dict[str, Any]:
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
