"""The floor: no result for a sample that is less sure than nearly all held-out samples were.

Where classes lie far apart, any threshold in the gap fits the cohort. A sample that falls in that gap is like
none that was validated, and on a new batch or instrument such samples are the ones that go wrong.
"""

import numpy as np

from models.records.samples import Floats

FLOOR_SHARE = 0.01  # of samples like the held-out ones, which the floor refers


def floor_of(margins: Floats) -> float | None:
    """The margin that FLOOR_SHARE of new samples would fall under; None if there is none to judge by."""
    if not len(margins):
        return None
    ranked = np.sort(margins)
    below_lowest = 1 / (len(ranked) + 1)
    if below_lowest <= FLOOR_SHARE:
        return float(np.quantile(ranked, FLOOR_SHARE, method="weibull"))
    # Too few to show that percentile, so an exponential tail is fitted to the lowest quarter.
    tail = ranked[: max(len(ranked) // 4, 2) + 1]
    scale = (tail[-1] - tail).sum() / max(len(tail) - 1, 1)
    return float(ranked[0] - scale * np.log(below_lowest / FLOOR_SHARE))
