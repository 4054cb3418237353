"""Maps of dark patches, in which a smudge stands out from a deposit."""

from functools import cache, reduce

import numpy as np

from models.filter.deposit import CELL, Deposit, used_pixels, whole_cells
from models.filter.holder import Bytes
from models.filter.surface import resting_surface
from models.samples import Bools, Floats

GRID = 12
_BLOCK = CELL // 2


def dark_patches(picture: Bytes, deposit: Deposit) -> Floats:
    """(3, GRID, GRID) optical depths: each region's darkest blot, film and broad mean.

    A blot is 16 pixels across and a film 32. Each is as dark as its brightest pixel, so specks, between
    which paper shows, make neither. The mean, over 48 pixels, catches the ridges of a fingerprint.
    """
    blocks = np.log(_by_blocks(picture, _BLOCK, np.maximum) + np.float32(0.5))
    blot, film = (sliding(blocks, window, np.maximum) for window in (2, 4))
    fitted = _inside(4)[1::4, 1::4]
    light = resting_surface(film[1::4, 1::4][fitted], fitted, 4, len(blocks))
    # That surface follows the light more closely than the one that `tone` was measured against.
    missed = deposit.log_light - _by_blocks(light, 2, np.add) / 4
    tone = (deposit.tone - missed + np.median(missed[whole_cells()])) * whole_cells()
    maps = [(light - blot) * _inside(2), (light - film) * _inside(4), sliding(tone, 3, np.add) / 9]
    return np.array([_by_blocks(depths, len(depths) // GRID, np.maximum) for depths in maps], np.float32)


def sliding(cells: Floats, window: int, combine: np.ufunc) -> Floats:
    """`combine` over the square window around each cell, with zeros beyond the edge."""
    side = len(cells)
    cells = np.pad(cells, ((window - 1) // 2, window // 2))
    for _ in range(2):
        cells = reduce(combine, (cells[start : start + side] for start in range(window))).T
    return cells


def _by_blocks(values: Bytes | Floats | Bools, side: int, combine: np.ufunc) -> Floats:
    for _ in range(2):
        values = combine.reduce(values.reshape(-1, side, values.shape[1]), axis=1).T.copy()
    return np.asarray(values)


@cache
def _inside(window: int) -> Bools:
    return np.asarray(sliding(_by_blocks(used_pixels(), _BLOCK, np.minimum), window, np.minimum), bool)
