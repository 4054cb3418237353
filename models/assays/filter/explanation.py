"""Where a filter differs from a reference: the paper's map of FD ÷ reference FD, tile by tile."""

import numpy as np

from models.assays.filter.tiles import PAPER_GRID, TILES
from models.records.explanation import Explanation, Grid, Region
from models.records.samples import Floats

_REFERENCES = {
    "healthy": "the healthy reference",
    "training": "the training mean",
    "first_test": "the first test",
}
_EMPTY = 0.1  # a ratio to a smaller dimension than this would be noise


def compare(dimensions: Floats, reference: Floats, kind: str, spread: Floats | None = None) -> Explanation:
    """The explanation of 32 tile dimensions. `spread` is how much each tile varies in the reference."""
    change = dimensions - reference
    change -= np.median(change)  # what all tiles share is dose
    comparable = reference > _EMPTY
    ratio = np.where(comparable, np.maximum(1 + change / np.maximum(reference, _EMPTY), 0), np.nan)
    # A nearly empty tile's dimension swings with a few specks, so its changes count for less.
    weight = np.maximum(dimensions, reference) if spread is None else 1 / spread
    tile = int((np.abs(change) * weight).argmax())
    row, column = TILES[tile]
    name = region_name(row, column, PAPER_GRID)
    region = Region(row=row + 1, column=column + 1, name=name, ratio=_rounded(ratio[tile]))
    if abs(change[tile]) < 0.005:
        summary = f"No tile differs from {_REFERENCES[kind]}."
    elif comparable[tile]:
        summary = f"Most changed: {name}, dimension {ratio[tile] - 1:+.0%} against {_REFERENCES[kind]}."
    else:
        summary = f"Most changed: {name}, which is empty in {_REFERENCES[kind]}."
    return Explanation(
        summary=summary, dimensions=_as_grid(dimensions), reference=kind, ratio=_as_grid(ratio), region=region
    )


def against_first_test(explanation: Explanation, first: Explanation) -> Explanation:
    """A repeat test's explanation, with the subject's own first test as its reference."""
    now, then = (np.array(test.dimensions, float)[*zip(*TILES, strict=True)] for test in (explanation, first))
    return compare(now, then, "first_test")


def region_name(row: int, column: int, grid: int) -> str:
    name = (
        f"{('upper', '', 'lower')[3 * row // grid]} {('left', 'centre', 'right')[3 * column // grid]}".strip()
    )
    return f"middle {name}" if name in ("left", "right") else name


def _as_grid(values: Floats) -> Grid:
    by_tile = dict(zip(TILES, map(_rounded, values.tolist()), strict=True))
    return [[by_tile.get((row, column)) for column in range(PAPER_GRID)] for row in range(PAPER_GRID)]


def _rounded(value: float) -> float | None:
    return round(float(value), 3) if value == value else None
