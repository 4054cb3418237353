"""CSV that a spreadsheet opens as text and numbers, never as formulas."""

import csv
from collections.abc import Iterable
from typing import TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_rows(stream: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Pass numbers as numbers: text that could start a formula gets a leading apostrophe."""
    csv.writer(stream).writerows([_guard(cell) for cell in row] for row in rows)


def unguard(cell: str) -> str:
    """The text that `write_rows` was given for this cell."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _needs_guard(cell) else cell


def _needs_guard(text: str) -> bool:
    return text.lstrip("' ").startswith(_FORMULA_STARTS)
