"""The checks on a deposit that need no training. They refuse only what no model could use."""

import numpy as np

from models.filter.deposit import MIN_SPECKS, Deposit, whole_cells
from models.filter.refusal import Refusal

MIN_PAPER_LEVEL = 30  # of 255
MIN_STAIN = 0.035  # optical depth; paper and light alone vary less than this
MAX_COVER = 0.85


def check_deposit(deposit: Deposit) -> None:
    """Raises Refusal."""
    inside = whole_cells()
    if deposit.paper < MIN_PAPER_LEVEL:
        raise Refusal("exposure_clipped", f"the filter is too dark, at level {deposit.paper:.0f} of 255")
    if deposit.specks < MIN_SPECKS and np.quantile(deposit.tone[inside], 0.98) < MIN_STAIN:
        if deposit.clipped > 0.5:
            raise Refusal("exposure_clipped", "the filter is pure white")
        raise Refusal("blank", "no deposit stands out from the paper")
    cover = np.count_nonzero(deposit.mask) / (deposit.mask.size * inside.mean())
    if cover > MAX_COVER:
        raise Refusal("overloaded", f"deposit covers {min(cover, 1):.0%} of it")
