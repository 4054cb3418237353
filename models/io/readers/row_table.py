"""Reading a table with one sample a row."""

import re
from dataclasses import dataclass, field
from itertools import dropwhile

import numpy as np

from models.errors import InputError
from models.io.readers.limits import MAX_ROWS, MAX_VALUES, check_limit
from models.io.readers.numbers import BREAK, Numbers, looks_cut
from models.io.readers.options import PIXEL, SHIFT, ReadOptions
from models.io.readers.row_header import Header
from models.io.readers.table import KEY_COLUMNS, Row, Table
from models.io.readers.traces import Traces, could_be_nm, is_index
from models.io.readers.vocabulary import is_axis_name, read_facts, unit_of
from models.io.spreadsheet import unguard
from models.records.samples import Floats

_TOTALS = ("total", "totals", "sum", "mean", "average", "median")  # other such rows show in their numbers


@dataclass(frozen=True, eq=False)
class Rows:
    """A sample's values are in `traces` or `tiles`, or else in the file that its columns name."""

    numbers: list[int] = field(default_factory=list)
    columns: list[dict[str, str]] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)  # by position in `numbers`
    traces: Traces | None = None
    tiles: Floats | None = None


def read_rows(table: Table, header: Header, options: ReadOptions) -> Rows:
    check_limit(table.lines, MAX_ROWS, "rows")
    check_limit(table.lines * len(header.values), MAX_VALUES, "values")
    for name in (*KEY_COLUMNS, "flow", "simulated"):
        if header.names.count(name) > 1:
            raise InputError(f"row {header.row.number} names two `{name}` columns", "ambiguous")
    splitter = _Splitter(header, pad=table.separator is None)
    numbers = Numbers(options.decimal, table.likely_decimal, header.decimal)
    rows = Rows()
    measured = bytearray()  # it grows in place, where joining arrays needs room for two
    last_values = ""
    for chunk in table.chunks:
        start, lines = len(rows.numbers), []
        for row in dropwhile(lambda row: row.number <= header.row.number, chunk):
            columns, values_text, fault = splitter.split(row.text)
            if _is_no_sample(row, columns, header, is_first=not rows.numbers):
                continue
            last_values = values_text
            if fault:
                rows.faults[len(rows.numbers)] = fault
            rows.numbers.append(row.number)
            rows.columns.append(columns)
            lines.append(last_values)
        check_limit(len(rows.numbers) * len(header.values), MAX_VALUES, "values")
        if header.values and lines:
            values, unread = numbers.parse(lines, rows.numbers[start:])
            measured += values.data
            for cell in reversed(unread):
                name = header.names[header.values[cell.column]]
                rows.faults[start + cell.row] = f"in column {name}, {cell.reason}"
    if not rows.numbers:
        raise InputError("there are no rows below its header", "empty")
    if not header.values:
        return rows
    ends_in_values = len(header.names) - 1 in header.values
    if table.open_ended and ends_in_values and looks_cut(last_values.split(BREAK)[-20:]):
        rows.faults.setdefault(len(rows.numbers) - 1, "the file is cut short in this row's last number")
    values = np.frombuffer(measured).reshape(len(rows.numbers), -1)
    if header.axis is None:
        return Rows(rows.numbers, rows.columns, rows.faults, tiles=values)
    return Rows(rows.numbers, rows.columns, rows.faults, _as_traces(table, header, header.axis, values))


def _is_no_sample(row: Row, columns: dict[str, str], header: Header, is_first: bool) -> bool:
    """A comment, a row of units or totals, or the header again where two tables were joined."""
    if row.text == header.row.text or (BREAK not in row.text and row.text.startswith("#")):
        return True
    if columns.get("label") or columns.get("file") or columns.get("test"):
        return False
    is_units = is_first and not columns.get("subject") and not re.search(r"(?i)(?<!cm-)\d|nan|inf", row.text)
    return is_units or row.text[:10].partition(BREAK)[0].strip().lower() in _TOTALS


class _Splitter:
    """Parts a row's named cells from its values, without making a string of each of a thousand values."""

    def __init__(self, header: Header, pad: bool) -> None:
        self._values, self._pad, self._width = header.values, pad, len(header.names)
        self._start, self._stop = min(header.values, default=0), max(header.values, default=0) + 1
        self._in_one_run = header.values == list(range(self._start, self._stop))
        self._named: dict[str, int] = {}
        for at in sorted(set(range(self._width)) - set(header.values)):
            if name := header.names[at]:  # those after the values are counted from the end
                self._named.setdefault(name, at if at < self._start else at - self._width)

    def split(self, text: str) -> tuple[dict[str, str], str, str | None]:
        """(named cells, the values as one line, what is wrong with the row)."""
        fault, count = None, text.count(BREAK) + 1
        if count != self._width:
            cells = text.split(BREAK)
            if (count < self._stop and not self._pad) or "".join(cells[self._width :]).strip():
                fault = f"it has {count} cells, but the header has {self._width}"
                fault += "; the file may be cut short" if count < self._width else ""
                cells = cells[: self._start or self._width]
            text = BREAK.join([*cells, *[""] * (self._width - len(cells))][: self._width])
        if self._in_one_run:
            *cells, rest = text.split(BREAK, self._start)
            values, *after = rest.rsplit(BREAK, self._width - self._stop)
            cells += after
        else:
            cells = text.split(BREAK)
            values = BREAK.join([cells[at] for at in self._values])
        return {name: unguard(cells[at].strip()) for name, at in self._named.items()}, values, fault


def _as_traces(table: Table, header: Header, axis: Floats, values: Floats) -> Traces:
    above = [row.text for row in table.head if row.number < header.row.number]
    first = header.names[header.values[0]]
    is_cohort = not KEY_COLUMNS.isdisjoint(header.names)
    facts = read_facts(above, axis[0], axis[-1])
    corner = header.row.first if is_axis_name(header.row.first) else ""
    unit = unit_of(first.lstrip("x+-0123456789.,e")) or unit_of(corner) or facts.unit
    # A cohort's numbered columns are Raman shifts by definition, unless they merely count or could be nm.
    if is_cohort and not unit and not could_be_nm(axis):
        unit = PIXEL if is_index(axis) else SHIFT
    return Traces(axis, values, unit, facts.laser_nm, facts.technique)
