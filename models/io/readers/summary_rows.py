"""Finding the rows that sum up other rows. Their numbers give them away, whatever they are called."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from models.records.samples import Bools, Entry, Floats, Ints

_PROBES = 32  # columns that are compared
_LAST_ROWS, _FIRST_ROWS = 6, 2  # where totals may stand
_LONGEST_RUN = 100  # of rows with a subtotal under them, unless they are a whole class
_STATISTICS = (np.mean, np.sum, np.median, np.min, np.max, np.std, partial(np.std, ddof=1))


def without_summaries(entries: list[Entry], values: Floats, note: Callable[[list[str]], None]) -> list[Entry]:
    """`values` has a row for each entry."""
    found = _find(values, [entry.columns.get("label", "") for entry in entries])
    note([f"{entries[at].source} was left out: it sums up other spectra or rows." for at in sorted(found)])
    return [entry for at, entry in enumerate(entries) if at not in found]


@np.errstate(all="ignore")  # a file may hold numbers of any size
def _find(values: Floats, labels: Sequence[str]) -> set[int]:
    """The rows that are a statistic of all the others, of one class, or of the run of rows above them."""
    probes = np.ascontiguousarray(values[:, :: max(1, values.shape[1] // _PROBES)])
    whole = np.flatnonzero(np.isfinite(probes).all(axis=1))
    if probes.shape[1] < 8 or len(whole) < 3:
        return set()
    rows, classes = np.asfortranarray(probes[whole], float), np.unique(labels, return_inverse=True)[1][whole]
    is_rounded = [(abs(rows[:, :8].round(digits) - rows[:, :8]) < 1e-9).all(axis=1) for digits in range(7)]
    slack = np.select(is_rounded, list(0.1 ** np.arange(7)))[:, None] + 1e-5 * abs(rows)
    found = np.zeros(len(rows), bool)

    def mark(suspects: Ints, group: Ints, columns: int | None = 1) -> None:
        """One column is tried first, since it clears nearly every row."""
        members, own, room = rows[group, :columns], rows[suspects, :columns], slack[suspects, :columns]
        fits: Bools = np.zeros(len(suspects), bool)
        for find in _STATISTICS if len(group) > 1 else ():
            fits |= (abs(find(members, axis=0) - own) <= room * (len(group) if find is np.sum else 1)).all(
                axis=1
            )
        if columns and fits.any():
            mark(suspects[fits], group, None)
        elif fits.any():  # a match means nothing where the rows hardly differ, or this one is a copy
            fits &= members.std(axis=0).mean() > 3 * room.mean(axis=1)
            found[suspects[fits & ~(members == own[:, None]).all(axis=2).any(axis=1)]] = True

    sums = np.cumsum(np.vstack([0 * rows[0], rows]).T, axis=1)
    sizes = {*range(_LONGEST_RUN + 1), *np.bincount(classes), *(np.bincount(classes) - 1)}
    for size in sorted(size for size in sizes if 1 < size < len(rows)):
        ends = np.flatnonzero(rows[size:, 0] != rows[size - 1 : -1, 0]) + size
        for total, own, room in zip(sums, rows.T, slack.T, strict=True):
            if not len(ends):
                break
            run, last = total[ends] - total[ends - size], own[ends]
            ends = ends[np.minimum(abs(run - last), abs(run - size * last)) <= size * room[ends]]
        for end in ends[np.ptp(rows[ends] - rows[ends - 1], axis=1) > 6 * slack[ends, 0]]:
            mark(np.arange(end, min(end + _LAST_ROWS, len(rows))), np.arange(end - size, end), None)
    each_class = range(1 + classes.max()) if 0 < classes.max() < 12 else ()
    # Several totals may stand together, so each is tried against the rows that lie beyond its neighbours.
    for inwards, edge in ((np.flatnonzero(~found)[::-1], _LAST_ROWS), (np.flatnonzero(~found), _FIRST_ROWS)):
        for depth in range(1, edge + 1):
            body = inwards[depth:][~found[inwards[depth:]]]
            for group in [body, *(body[classes[body] == at] for at in each_class)]:
                mark(inwards[:depth], group)
    return set(whole[found].tolist())
