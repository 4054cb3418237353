"""The floor: no result for a sample that is less sure than nearly all held-out samples were.

Where classes lie far apart, any threshold in the gap fits the cohort. A sample that falls in that gap is like
none that was validated, and on a new batch or instrument such samples are the ones that go wrong.
"""

import numpy as np

from models.records.samples import Floats

FLOOR_SHARE = 0.01  # of new samples that the floor refers, if margins are normally distributed
MOST_SHARE = 0.05  # of the held-out samples that may lie under it, if they are not
_ONE_DEVIATION_BELOW = 0.16


def floor_of(margins: Floats) -> float | None:
    """A lower prediction limit for these margins; None if there is none to judge by.

    It rests on the median and the spread below it. The lowest percentile itself would rest on one odd sample.
    """
    if not (count := len(margins)):
        return None
    highest, low, middle = np.quantile(margins, [MOST_SHARE, _ONE_DEVIATION_BELOW, 0.5], method="weibull")
    deviations = student_quantile(1 - FLOOR_SHARE, max(count - 1, 1)) * np.sqrt(1 + 1 / count)
    return float(min(middle - deviations * (middle - low), highest))


def student_quantile(share: float, freedom: int) -> float:
    """scipy has this, but importing it would take a tenth of a small cohort's training time."""
    # With t = √freedom · tan(angle), the density of the angle is a power of its cosine.
    edges = np.linspace(-1, 1, 4001) * min(np.pi / 2, 10 / freedom**0.5)
    below = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(freedom**0.5 * np.tan(np.interp(share, below / below[-1], edges[1:])))
