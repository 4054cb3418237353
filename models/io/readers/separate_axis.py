"""Tables of intensities whose axis is in a file of its own."""

import re
from dataclasses import replace

import numpy as np

from models.errors import InputError
from models.io.readers.numbers import is_missing, is_number, small_number
from models.io.readers.options import ReadOptions
from models.io.readers.row_header import Header, column_names
from models.io.readers.row_table import Rows, read_rows
from models.io.readers.table import KEY_COLUMNS, Row, Table
from models.io.readers.traces import Traces, is_index, is_ordered
from models.io.readers.vocabulary import unit_of
from models.records.samples import Floats


def read_axis(table: Table, decimal: str | None) -> Traces:
    """From one row or one column of numbers, beside which there may be a count."""
    header, _, values = _read_numbers(table, ReadOptions(decimal=decimal), None)
    lines = values if len(values) < values.shape[1] else values.T
    axes = [line for line in lines if not is_index(line)] or list(lines)
    if len(axes) > 1 or not is_ordered(axes[0]):
        raise InputError("an --axis file must hold one row or one column of numbers, in order", "wrong_kind")
    above = [row.text for row in reversed(table.head) if row.number <= header.row.number]
    return Traces(axes[0], values, next(filter(None, map(unit_of, above)), None))


def read_intensities(table: Table, axis: Traces, options: ReadOptions) -> Rows | list[Traces]:
    """A spectrum in each row or in each column, whichever has the axis's length."""
    header, rows, values = _read_numbers(table, options, len(axis.x))
    if values.shape[1] == len(axis.x) and (len(values) != len(axis.x) or rows.columns[0]):
        return replace(rows, tiles=None, traces=replace(axis, y=values))
    if len(values) != len(axis.x) or values.shape[1] == len(axis.x):
        raise InputError(
            f"it has {len(values)} rows and {values.shape[1]} columns of numbers, and just one of these must equal "
            f"the {len(axis.x)} points of --axis ({axis.x[0]:g} to {axis.x[-1]:g}); name any other column with "
            "--subject-column or --label-column",
            "ambiguous",
        )
    for at, fault in rows.faults.items():
        raise InputError(f"row {rows.numbers[at]}: {fault}", "damaged")
    kept = [at for at, column in enumerate(values.T) if not _is_axis(column)]
    return [replace(axis, y=values.T[kept], names=[header.names[header.values[at]] for at in kept])]


def _read_numbers(table: Table, options: ReadOptions, points: int | None) -> tuple[Header, Rows, Floats]:
    tail = [row.cells for row in table.head[-5:]]
    # A whole row of numbers.
    last = max(reversed(tail), key=lambda cells: sum(map(is_number, cells)), default=[])
    numeric = [at for at, cell in enumerate(last) if is_number(cell) or (cell.strip() and is_missing(cell))]
    if not numeric:
        raise InputError("it holds no numbers", "wrong_kind")

    def is_data(row: Row) -> bool:
        cells = [cell for at, cell in enumerate(row.cells) if at in places]
        numbers = [number for number in map(small_number, cells) if number is not None]
        return 2 * sum(map(is_number, cells)) > len(numeric) and not (points and _is_axis(np.array(numbers)))

    places = set(numeric)
    first = next((at for at, row in enumerate(table.head) if is_data(row)), len(table.head) - 1)
    above = table.head[first - 1] if first else Row(0, "")
    has_points = options.decimal == "." or "." in "".join(last)
    if not first and table.separator == "," and len(last) == 2 and not has_points:
        raise InputError(
            "its commas may be decimal marks; save it with points, or give --decimal .", "ambiguous"
        )
    names = options.rename(column_names(above) if len(above.cells) == len(last) else [""] * len(last))
    columns = [at for at in numeric if names[at] not in KEY_COLUMNS]
    numbered = [at for at in columns if re.search(r"\d", names[at])]  # V1, V2, ... and not age
    header = Header(above, names, numbered if len(numbered) == points else columns or numeric)
    rows = read_rows(table, header, options)
    assert rows.tiles is not None
    return header, rows, rows.tiles


def _is_axis(values: Floats) -> bool:
    """No measured spectrum rises at every point."""
    return len(values) > 7 and bool((np.diff(values) > 0).all())
