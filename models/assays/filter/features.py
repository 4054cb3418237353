"""The numbers that the SVM is given."""

from functools import cache
from itertools import accumulate

import numpy as np

from models.assays.filter.box_count import count_boxes
from models.assays.filter.deposit import CELLS, Deposit, whole_cells
from models.assays.filter.tiles import PAPER_GRID
from models.records.samples import Bools, Floats

GRIDS = (3, PAPER_GRID, 12)
SHARE_GRID = 12


@cache
def used_tiles(grid: int) -> Bools:
    """(grid, grid): the tiles that lie at least a third within the disc. Of 6 × 6, all but the corners."""
    return np.asarray(pool(whole_cells().astype(np.float32), grid) > 1 / 3)


def pool(cells: Floats, grid: int) -> Floats:
    """(CELLS, CELLS) -> (grid, grid) means."""
    return np.asarray(cells.reshape(grid, CELLS // grid, grid, CELLS // grid).mean(axis=(1, 3)))


def tile_dimensions(deposit: Deposit, grid: int) -> Floats:
    if grid not in deposit.dimensions:
        deposit.dimensions[grid] = count_boxes(deposit.mask, grid).dimensions()[used_tiles(grid)]
    return deposit.dimensions[grid]


def pattern_row(deposit: Deposit, fine: bool = True) -> Floats:
    """The default features, none of which follows the dose: an outline, and then the fine maps."""
    depths = deposit.grain, deposit.tone
    used, covered = used_tiles(SHARE_GRID), pool(whole_cells().astype(np.float32), SHARE_GRID)
    parts = [_shares(pool(cells, SHARE_GRID)[used] / covered[used], SHARE_GRID) for cells in depths]
    parts += [centred(tile_dimensions(deposit, grid)) for grid in GRIDS]
    if fine:
        parts += [_shares(cells[whole_cells()], CELLS) for cells in depths]
    return np.concatenate(parts)


@cache
def pattern_blocks() -> dict[str, slice]:
    """Where each kind of feature is in a `pattern_row`."""
    tiles, cells = int(used_tiles(SHARE_GRID).sum()), int(whole_cells().sum())
    dimensions = sum(int(used_tiles(grid).sum()) for grid in GRIDS)
    sizes = {"grain": tiles, "tone": tiles, "dimensions": dimensions, "fine grain": cells, "fine tone": cells}
    return {
        name: slice(end - sizes[name], end)
        for name, end in zip(sizes, accumulate(sizes.values()), strict=True)
    }


def centred(dimensions: Floats) -> Floats:
    """More particles raise every tile's dimension by about as much."""
    return np.asarray(dimensions - dimensions.mean())


def _shares(tiles: Floats, grid: int) -> Floats:
    """Each tile's deposit against the filter's mean. The root evens out the counting noise."""
    floor = 0.1 * (grid / SHARE_GRID) ** 2  # the same amount of deposit in a tile of any size
    return np.asarray(np.sqrt(np.maximum(tiles / max(tiles.mean(), 1e-6) + floor, 0)))
