"""The paper's tiles: a square grid over the filter, without its four corners."""

PAPER_GRID = 6
ALL_TILES = [(row, column) for row in range(PAPER_GRID) for column in range(PAPER_GRID)]
TILES = [tile for tile in ALL_TILES if not set(tile) <= {0, PAPER_GRID - 1}]
