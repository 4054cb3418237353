"""Finding the rows that sum up other rows. Their numbers give them away, whatever they are called."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from models.records.samples import Floats

_PROBES = 32  # columns that are compared
_EDGE_ROWS = 8  # totals stand this near the top or the bottom
_RUN_ROWS = 200  # most subtotals are found without searching the whole table
_STATISTICS = (np.mean, np.median, np.min, np.max, np.std, partial(np.std, ddof=1))


def find_summaries(values: Floats, labels: Sequence[str]) -> set[int]:
    """The rows that are a statistic of all the others, of one class, or of the run of rows above them."""
    probes = values[:, :: max(1, values.shape[1] // _PROBES)]
    whole = np.flatnonzero(np.isfinite(probes).all(axis=1))
    if probes.shape[1] < 8 or len(whole) < 3:
        return set()
    rows, classes = probes[whole].astype(float), np.array(labels, object)[whole]
    rounded = [(np.abs(rows.round(digits) - rows) < 1e-9).all(axis=1) for digits in range(7)]
    slack = np.select(rounded, list(0.1 ** np.arange(7)))[:, None] + 1e-5 * np.abs(rows)
    is_summary = np.zeros(len(rows), bool)

    def sums_up(at: int, others: Floats) -> bool:
        row, room = rows[at], slack[at]
        # Where the rows hardly differ, or this one is a copy, a match would mean nothing.
        if (
            len(others) < 2
            or others.std(axis=0).mean() < 3 * room.mean()
            or (others == row).all(axis=1).any()
        ):
            return False
        is_sum = (np.abs(others.sum(axis=0) - row) <= room * len(others) ** 0.5).all()
        return bool(is_sum) or any((np.abs(find(others, axis=0) - row) <= room).all() for find in _STATISTICS)

    start, reach = 0, _RUN_ROWS
    while start < len(rows):  # subtotals, each followed by any other statistics of the same run
        run, room = rows[start : start + reach], slack[start + 1 : start + reach]
        sums, counts = np.cumsum(run, axis=0)[:-1], np.arange(1, len(run))[:, None]
        near = [(np.abs(sums - run[1:] * times) <= room * counts).all(axis=1) for times in (1, counts)]
        ends = (start + 1 + np.flatnonzero(near[0] | near[1]))[:_RUN_ROWS].tolist()
        if end := next((at for at in ends if sums_up(at, rows[start:at])), None):
            run, start, reach = rows[start:end], end, _RUN_ROWS
            while start < len(rows) and sums_up(start, run):
                is_summary[start], start = True, start + 1
        elif start + reach < len(rows):
            reach = len(rows)
        else:
            break
    # Totals. Several may stand together, so each is tried against the rows that lie beyond its neighbours.
    left = np.flatnonzero(~is_summary)
    for inwards in (left[::-1], left):
        for depth in range(1, min(_EDGE_ROWS, len(left) - 2) + 1):
            body = inwards[depth:][~is_summary[inwards[depth:]]]
            groups = [
                rows[body],
                *(rows[body[classes[body] == name]] for name in set(classes[body[-1000:]])),
            ][:12]
            is_summary[[at for at in inwards[:depth] if any(sums_up(at, group) for group in groups)]] = True
    return set(whole[is_summary].tolist())
