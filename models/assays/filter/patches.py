"""Maps of dark patches, in which a smudge stands out from a deposit."""

from functools import cache, reduce

import numpy as np
from PIL import Image

from models.assays.filter.deposit import CELL, Deposit, used_pixels, whole_cells
from models.assays.filter.holder import Bytes
from models.assays.filter.surface import resting_surface
from models.records.samples import Bools, Floats

GRID = 12
_BLOCK = CELL // 2
_BLACK = 3.0  # optical depth beyond which grey levels are too few to compare


def dark_patches(picture: Bytes, deposit: Deposit) -> Floats:
    """(4, GRID, GRID) optical depths: each region's darkest blot, film, broad mean and core.

    A blot is 16 pixels across and a film 32. Each is as dark as its brightest pixel, so specks, between
    which paper shows, make neither. The mean, over 48 pixels, catches a smudge through which paper shows.
    """
    blocks = np.log(_by_blocks(picture, _BLOCK, np.maximum) + np.float32(0.5))
    blot, film = (sliding(blocks, window, np.maximum) for window in (2, 4))
    fitted = _inside(4)[1::4, 1::4]
    light = resting_surface(film[1::4, 1::4][fitted], fitted, 4, len(blocks))
    # That surface follows the light more closely than the one that `tone` was measured against.
    missed = deposit.log_light - _by_blocks(light, 2, np.add) / 4
    tone = (deposit.tone - missed + np.median(missed[whole_cells()])) * whole_cells()
    broad = sliding(tone, 3, np.add) / 9
    maps: list[Floats] = [
        (light - blot) * _inside(2),
        (light - film) * _inside(4),
        broad,
        _cores(picture, light),
    ]
    return np.array([_by_blocks(depths, len(depths) // GRID, np.maximum) for depths in maps], np.float32)


def sliding(cells: Floats, window: int, combine: np.ufunc) -> Floats:
    """`combine` over the square window around each cell, with zeros beyond the edge."""
    side = len(cells)
    padded = np.zeros((side + window - 1, side), cells.dtype)
    for _ in range(2):
        padded[(window - 1) // 2 :][:side] = cells
        cells = reduce(combine, (padded[start : start + side] for start in range(window))).T.copy()
    return cells


def _cores(picture: Bytes, log_light: Floats) -> Floats:
    """By how much the darkest points are darker than the deposit gets in most regions of this filter.

    Dirt darkens the deposit under it too. That shows where there is no paper left to darken, and where paper
    shows through the dirt, as it does between the ridges of a fingerprint.
    """
    halved = np.asarray(Image.fromarray(picture).reduce(2))  # one pixel is too noisy
    depths = log_light - np.log(_by_blocks(halved, _BLOCK // 2, np.minimum) + np.float32(0.5))
    depths, side = np.minimum(depths, _BLACK), len(depths) // GRID
    whole = _by_blocks(_inside(1), side, np.minimum).astype(bool)
    usual = np.median(_by_blocks(depths, side, np.maximum)[whole])
    # Points within three blocks of each other are joined. They must then span three, which dust does not.
    joined = sliding(np.maximum(depths - usual, 0) * _inside(1), 3, np.maximum)
    return sliding(joined, 5, np.minimum)


def _by_blocks(values: Bytes | Floats | Bools, side: int, combine: np.ufunc) -> Floats:
    for _ in range(2):
        values = combine.reduce(values.reshape(-1, side, values.shape[1]), axis=1).T.copy()
    return np.asarray(values)


@cache
def _inside(window: int) -> Bools:
    return np.asarray(sliding(_by_blocks(used_pixels(), _BLOCK, np.minimum), window, np.minimum), bool)
