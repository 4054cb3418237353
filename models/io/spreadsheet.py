"""CSV that a spreadsheet opens as text and numbers, never as formulas."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SKIPPED = "' "
_SUSPECT = frozenset((*_FORMULA_STARTS, *_SKIPPED))  # as a first character; most cells need no closer look


def write_rows(stream: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Pass numbers as numbers: text that could start a formula gets a leading apostrophe."""
    csv.writer(stream).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell[:1] in _SUSPECT and _needs_guard(cell) else cell
            for cell in row
        ]
        for row in rows
    )


def write_records(stream: TextIO, columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> None:
    """Under a header. A record's `probabilities` go in one cell, as JSON, and a key that it lacks is blank."""
    probabilities_at = columns.index("probabilities")

    def rows() -> Iterator[Iterable[object]]:
        yield columns
        for record in records:
            cells = list(map(record.get, columns))
            if cells[probabilities_at]:
                cells[probabilities_at] = json.dumps(cells[probabilities_at])
            yield cells

    write_rows(stream, rows())


def unguard(cell: str) -> str:
    """The text that `write_rows` was given for this cell."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell


def _needs_guard(text: str) -> bool:
    return text.lstrip(_SKIPPED).startswith(_FORMULA_STARTS)
