"""Level stretches in a spectrum, as a saturated detector leaves them."""

import numpy as np

from models.records.samples import Bools, Floats

_PLATEAU = 0.03  # of the spectrum's range
_LONGEST_TIE = 8  # pixels
_HIDDEN_SIGMAS = 3.0  # more than a chance tie between noisy pixels seems to hide


def level_pixels(counts: Floats) -> Bools:
    """(rows, pixels - 2): where three equal pixels stand in a row."""
    repeats = counts[:, 1:] == counts[:, :-1]
    return np.asarray(repeats[:, 1:] & repeats[:, :-1])


def is_clipped(counts: Floats, level: Bools, noise: Floats) -> Bools:
    """Whether each row is level at its highest count: for long, or where it would have risen clear of the noise.

    A short level stretch is not enough: rounded counts tie by chance, and resampling lengthens the tie.
    """
    clipped = np.zeros(len(counts), bool)
    for at in np.flatnonzero(level.any(axis=1)).tolist():
        at_top = counts[at] == counts[at].max()
        if (level[at] & at_top[2:]).any():
            flanks = np.abs(np.diff(counts[at]))[at_top[1:] != at_top[:-1]]
            # The height of a parabola that is as wide as the level part, and as steep as its flanks.
            hidden = flanks.sum() / max(len(flanks), 1) * (at_top.sum() - 1) / 4
            clipped[at] = at_top.sum() > _LONGEST_TIE or hidden > _HIDDEN_SIGMAS * noise[at, 0]
    return clipped


def level_share(level: Bools, binned: Floats) -> Floats:
    """How much of each row is level. A dark frame taken off clipped counts leaves them so only within the noise."""
    top, bottom = binned.max(axis=1, keepdims=True), binned.min(axis=1, keepdims=True)
    plateau = binned > top - _PLATEAU * (top - bottom)
    return np.asarray(np.maximum(level.sum(axis=1) / level.shape[1], plateau.sum(axis=1) / plateau.shape[1]))
