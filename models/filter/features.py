"""The numbers that the SVM is given."""

from functools import cache

import numpy as np

from models.filter.box_count import count_boxes
from models.filter.deposit import CELLS, Deposit, whole_cells
from models.samples import Bools, Floats

PAPER_GRID = 6
GRIDS = (3, PAPER_GRID, 12)
SHARE_GRID = 24  # fine enough for the streaks that vortices leave


@cache
def used_tiles(grid: int) -> Bools:
    """(grid, grid): the tiles that lie at least a third within the disc. Of 6 × 6, all but the corners."""
    return np.asarray(pool(whole_cells().astype(np.float32), grid) > 1 / 3)


def pool(cells: Floats, grid: int) -> Floats:
    """(CELLS, CELLS) -> (grid, grid) means."""
    return np.asarray(cells.reshape(grid, CELLS // grid, grid, CELLS // grid).mean(axis=(1, 3)))


def tile_dimensions(mask: Bools, grid: int) -> Floats:
    return count_boxes(mask, grid).dimensions()[used_tiles(grid)]


def pattern_row(deposit: Deposit, share_grid: int) -> Floats:
    """The default features, none of which follows the dose."""
    grids = [tile_dimensions(deposit.mask, grid) for grid in GRIDS]
    shares = [_shares(depths, share_grid) for depths in (deposit.grain, deposit.tone)]
    return np.concatenate([*shares, *map(centred, grids)])


def pattern_blocks() -> dict[str, slice]:
    """Where each kind of feature is in a `pattern_row` on the SHARE_GRID."""
    tiles = int(used_tiles(SHARE_GRID).sum())
    return {"grain": slice(tiles), "tone": slice(tiles, 2 * tiles), "dimensions": slice(2 * tiles, None)}


def centred(dimensions: Floats) -> Floats:
    """More particles raise every tile's dimension by about as much."""
    return np.asarray(dimensions - dimensions.mean())


def _shares(depths: Floats, grid: int) -> Floats:
    """Each tile's deposit against the filter's mean. The root evens out the counting noise."""
    used = used_tiles(grid)
    tiles = pool(depths, grid)[used] / pool(whole_cells().astype(np.float32), grid)[used]
    floor = 0.1 * (grid / 12) ** 2  # the same amount of deposit in a tile of any size
    return np.asarray(np.sqrt(np.maximum(tiles / max(tiles.mean(), 1e-6) + floor, 0)))
