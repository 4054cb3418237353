"""Finding the blocks of numbers in an instrument's text export."""

import re
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, repeat
from operator import itemgetter

import numpy as np

from models.errors import InputError
from models.io.readers.limits import MAX_BLOCKS, MAX_LONG_MAP_ROWS, MAX_ROWS, MAX_VALUES, check_limit
from models.io.readers.numbers import BREAK, Numbers, is_missing, is_number, looks_cut
from models.io.readers.table import Row, Table
from models.records.samples import Floats

_ROWS_ABOVE = 400
_NOT_PLAINLY_NUMERIC = re.compile(rf"\n(?![ {BREAK}]*-?\d+[.,]?\d*(?:[eE][-+]?\d+)?{BREAK})")
_LONG_MAP_COLUMNS = range(3, 7)  # up to four coordinates, the axis and the intensity
FEW_ROWS = 8  # fewer rows of numbers beside a larger block are settings


@dataclass(eq=False)
class Block:
    above: list[Row]  # the text between the last block and this one
    first_row: int
    width: int
    cells: int  # in a row as it is written, with any empty ones at its end
    below: list[Row] = field(default_factory=list)  # the text that ends the file, if this is its one block
    faults: dict[int, str] = field(default_factory=dict)  # the first of each column that has one
    spells_nan: bool = False  # a value is written as NaN or infinity, rather than left out
    open_ended: bool = False
    _measured: bytearray = field(default_factory=bytearray)

    @property
    def values(self) -> Floats:
        """(rows, columns), with NaN for a missing or unread cell."""
        return np.frombuffer(self._measured).reshape(-1, self.width)

    def extend(self, rows: list[Row], numbers: Numbers) -> None:
        lines = [row[1] for row in rows]
        if set(map(str.count, lines, repeat(BREAK))) != {self.width - 1}:
            lines = [self._fit(*row) for row in rows]
        values, unread = numbers.parse(lines, [row[0] for row in rows])
        self._measured += values.data
        for cell in unread:
            self.faults.setdefault(cell.column, f"in row {rows[cell.row].number}, {cell.reason}")
        if not np.isfinite(values).all():
            text = "".join(lines).lower()
            self.spells_nan |= "nan" in text or "inf" in text

    def _fit(self, number: int, text: str) -> str:
        cells = text.split(BREAK)
        if not all(map(is_missing, cells[self.width :])):
            raise InputError(
                f"row {number} has {len(cells)} cells where the others have {self.width}; "
                "check for thousands separators and decimal commas",
                "ambiguous",
            )
        return BREAK.join([*cells, *[""] * self.width][: self.width])


def find_blocks(table: Table, decimal: str | None) -> list[Block]:
    blocks: list[Block] = []
    above: deque[Row] = deque(maxlen=_ROWS_ABOVE)
    last_rows: list[Row] = []
    check_limit(table.lines, MAX_LONG_MAP_ROWS, "rows")
    for is_data, runs in groupby(_runs(table), itemgetter(0)):
        if not is_data:
            above.extend(row for _, rows in runs for row in rows)
            last_rows = []
            continue
        block, numbers = None, Numbers(decimal, table.likely_decimal)
        for _, chunk in runs:
            if block is None:
                if not (block := _begin(chunk, list(above), ragged=table.separator is None)):
                    continue
                blocks.append(block)
                check_limit(len(blocks), MAX_BLOCKS, "blocks of numbers")
                chunk = chunk[bisect_left(chunk, (block.first_row, "")) :]
            size = max(table.lines if len(chunk) > _ROWS_ABOVE else 0, chunk[-1].number - block.first_row)
            check_limit(size, MAX_LONG_MAP_ROWS if block.width in _LONG_MAP_COLUMNS else MAX_ROWS, "rows")
            check_limit(size * block.width, MAX_VALUES, "values")
            block.extend(chunk, numbers)
            last_rows = [*last_rows, *chunk[-20:]][-20:]
        if block and len(block.values) >= FEW_ROWS:
            above.clear()
    if len(blocks) == 1 and len(blocks[0].values) >= FEW_ROWS:
        blocks[0].below = list(above)
    if last_rows and table.separator:
        blocks[-1].open_ended = table.open_ended
        _check_ending(last_rows, table.open_ended)
    return _without_settings(blocks)


def _runs(table: Table) -> Iterator[tuple[bool, list[Row]]]:
    """(whether they are numbers, rows). One search of a chunk finds the few rows that need a closer look."""
    for chunk in table.chunks:
        text = "\n" + "\n".join([row[1].replace("\n", " ") for row in chunk])
        start, at, position = 0, 0, 0
        for doubt in _NOT_PLAINLY_NUMERIC.finditer(text):
            at, position = at + text.count("\n", position, doubt.start()), doubt.start()
            if not starts_with_number(chunk[at]):
                if start < at:
                    yield True, chunk[start:at]
                yield False, [chunk[at]]
                start = at + 1
        if start < len(chunk):
            yield True, chunk[start:]


def starts_with_number(row: Row) -> bool:
    first = row.first
    return is_number(first) or (is_missing(first) and BREAK in row.text and all(map(_is_value, row.cells)))


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_missing(cell)


def _begin(rows: list[Row], above: list[Row], ragged: bool) -> Block | None:
    """An empty block that starts at one of these rows, unless they are a single column."""
    texts = [row.text for row in (rows if ragged else rows[:: 1 + len(rows) // 50])]
    widths = Counter(text.count(BREAK) + 1 for text in texts)
    cells = max(widths) if ragged else max(widths, key=lambda width: (widths[width], width))
    width = cells
    if not any(text.rstrip().count(BREAK) + 1 == cells for text in texts):  # separators may trail
        width = min(cells, max(text.rstrip().count(BREAK) + 1 for _, text in rows))
    if width < 2:
        return None

    def fitting(row: Row) -> int:
        own = row.cells + [""] * width * ragged
        return sum(map(_is_value, own[:width])) - sum(not is_missing(cell) for cell in own[width:])

    # A count of points, or a title such as "2024 run", may sit right on top of the numbers.
    usual = fitting(rows[len(rows) // 2])
    first = next((row for row in rows[:3] if fitting(row) >= usual), rows[0])
    return Block(above, first.number, width, cells)


def _check_ending(rows: list[Row], open_ended: bool) -> None:
    if len(rows) < 3:
        return
    last_cells = [row.cells[-1] for row in rows]
    short = len(rows[-1].cells) < min(len(row.cells) for row in rows[:-1])
    if short or (open_ended and (looks_cut(last_cells) or (not last_cells[-1] and all(last_cells[:-1])))):
        raise InputError(f"it is cut short in row {rows[-1].number}", "damaged")


def _without_settings(blocks: list[Block]) -> list[Block]:
    if not blocks:
        return []
    main = max(blocks, key=lambda block: block.values.size)
    kept = [
        block
        for block in blocks
        if len(block.values) >= FEW_ROWS or (block.width == main.width and len(block.values) > 1)
    ]
    for block in kept:
        if len(block.values) * 2 < len(main.values):
            later = max(block, main, key=lambda block: block.first_row)
            raise interruption(later)
    return kept


def interruption(block: Block) -> InputError:
    """The error for the text that parts this block from the one before, where both seem to be one spectrum."""
    row = block.above[-1] if block.above else Row(block.first_row - 1, "")
    return InputError(f"row {row.number} interrupts the numbers: {' '.join(row.cells)[:40]!r}", "damaged")
