"""Box counts and box-counting dimensions of all of a mask's tiles at once.

Each row of a tile is packed into 64-bit words. Doubling the box size is then one OR of neighbouring
rows and one of neighbouring bits, and counting boxes is a population count.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.records.samples import Bools, Floats, Ints

BOX_SIZES = (2, 4, 8, 16, 32, 64)
MIN_TILE_SIDE = 8  # a slope needs two box sizes, each at most half the tile
_WORD = 64
_FIRST_BIT_OF_EACH_BOX = {size: np.uint64((2**_WORD - 1) // (2**size - 1)) for size in BOX_SIZES}

Words = NDArray[np.uint64]  # (rows, words, tiles), so that every operation runs along all tiles


@dataclass(frozen=True, eq=False)
class BoxCounts:
    sizes: tuple[int, ...]
    counts: Ints  # (grid, grid, sizes)
    across: Floats  # (sizes,): how many boxes span a tile

    def dimensions(self) -> Floats:
        """(grid, grid) slopes of log count; 0 for an empty tile.

        They are fitted against the boxes that span a tile, not against 1 / size. The two are the same
        when the sizes divide the tile; otherwise the overhanging boxes would make a solid tile less than 2.
        """
        scale = np.log(self.across) - np.log(self.across).mean()
        logs = np.log(np.maximum(self.counts, 1))
        return np.asarray((logs - logs[..., -1:]) @ scale / (scale @ scale))


def count_boxes(mask: Bools, grid: int) -> BoxCounts:
    """Counts as ImageJ's Fractal Box Count does, with boxes laid from each tile's first set row and column.

    Tiles are equal, so up to `grid - 1` pixels at the right and bottom are left out.
    """
    height, width = mask.shape[0] // grid, mask.shape[1] // grid
    if min(height, width) < MIN_TILE_SIDE:
        raise ValueError(f"a tile must be at least {MIN_TILE_SIDE} pixels on each side")
    sizes = tuple(size for size in BOX_SIZES if 2 * size <= min(height, width))
    words = _pack(mask[: grid * height, : grid * width], grid)
    _anchor_rows(words)
    # Rows can be paired before the columns are anchored, which halves that work.
    words = _anchor_columns(words[::2] | words[1::2])
    counts = []
    for size in sizes:
        if size > 2:
            words = words[::2] | words[1::2]
        words |= words >> np.uint64(size // 2)
        words &= _FIRST_BIT_OF_EACH_BOX[size]
        counts.append(np.bitwise_count(words).reshape(-1, grid * grid).sum(axis=0, dtype=np.int32))
    across = np.sqrt(np.ceil(height / np.array(sizes)) * np.ceil(width / np.array(sizes)))
    return BoxCounts(sizes, np.stack(counts, axis=1).reshape(grid, grid, -1), across)


def _pack(mask: Bools, grid: int) -> Words:
    height, width = mask.shape[0] // grid, mask.shape[1] // grid
    if width % _WORD:
        packed = np.zeros((grid * height, grid, -(-width // _WORD) * 8), np.uint8)
        packed[..., : -(-width // 8)] = np.packbits(mask.reshape(-1, grid, width), axis=2, bitorder="little")
    else:
        packed = np.packbits(mask, axis=None, bitorder="little")
    tiles = packed.view("<u8").reshape(grid, height, grid, -1)
    words = np.zeros((height + -height % _WORD, tiles.shape[3], grid, grid), np.uint64)
    words[:height] = tiles.transpose(1, 3, 0, 2)
    return words.reshape(len(words), -1, grid * grid)


def _anchor_rows(words: Words) -> None:
    tops = (np.bitwise_or.reduce(words, axis=1) != 0).argmax(axis=0)
    for tile, top in enumerate((tops % _WORD).tolist()):
        if top:
            words[:-top, :, tile] = words[top:, :, tile]
            words[-top:, :, tile] = 0


def _anchor_columns(words: Words) -> Words:
    """Every box size divides a word, so only the offset within the first occupied word matters."""
    columns = np.bitwise_or.reduce(words, axis=0)
    first = columns[(columns != 0).argmax(axis=0), np.arange(columns.shape[1])]
    trailing_zeros = np.bitwise_count(~first & (first - np.uint64(1))).astype(np.uint64)
    if not trailing_zeros.any():
        return words
    shifted = words >> trailing_zeros
    shifted[:, :-1] |= words[:, 1:] << (np.uint64(_WORD) - trailing_zeros)
    return np.asarray(shifted)
