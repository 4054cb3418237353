"""Tables with one sample a row: cohorts, and the maps and time series that have their axis along the top."""

import re
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

import numpy as np

from models.errors import InputError
from models.readers.limits import MAX_ROWS, MAX_VALUES, check_limit
from models.readers.numbers import BREAK, Numbers, is_number, looks_cut, plain, small_number
from models.readers.options import SHIFT, ReadOptions
from models.readers.table import KEY_COLUMNS, Row, Table, chunks
from models.readers.traces import Traces, is_index, is_ordered
from models.samples import Floats
from models.spreadsheet import unguard

_FEW_POINTS = 8  # fewer numbers may be in order by chance, or be the names of metadata columns
_SHIFT_NAME = re.compile(r"x?([-+]?[\d.,]+(?:e[-+]?\d+)?) ?\(?(cm-1|1/cm|nm)?\)?")
_FLOW_NAME = r"flow[ _]*[(\[]?l[/_ ]?(per_)?min[)\]]?"
_CORNERS = ("r1c1", "r1c6", "r6c1", "r6c6")
_GRID = [f"r{row}c{column}" for row in range(1, 7) for column in range(1, 7)]
_TILE_NAMES = (
    [f"fd{number}" for number in range(1, 33)],
    [f"fd{number}" for number in range(1, 37)],
    [name for name in _GRID if name not in _CORNERS],
    _GRID,
)


@dataclass(frozen=True)
class Header:
    row: Row
    names: list[str]  # in lower case
    values: list[int]  # the columns of measured values, if there are any
    axis: Floats | None = None  # None if the values are tile dimensions
    decimal: str | None = None  # as the axis shows it


@dataclass(frozen=True, eq=False)
class Rows:
    """A sample's values are in `traces` or `tiles`, or else in the file that its columns name."""

    numbers: list[int] = field(default_factory=list)
    columns: list[dict[str, str]] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)  # by position in `numbers`
    traces: Traces | None = None
    tiles: Floats | None = None


def find_header(table: Table, decimal: str | None) -> Header | None:
    """None if the table does not have one sample a row."""
    numeric_rows = 0
    for at, row in enumerate(table.head):
        if BREAK not in row.text and row.text.strip().lower() != "file":
            continue
        names = [_column_name(cell) for cell in row.cells]
        below = table.head[at + 1 :]
        if (
            header := _tile_header(row, names)
            or _axis_header(row, names, below, decimal)
            or _file_header(row, names, below)
        ):
            return header
        if {"subject", "label"} <= set(names):
            raise InputError(
                f"row {row.number} names no `file` column, Raman shifts or tile dimensions", "wrong_kind"
            )
        numeric_rows = numeric_rows + 1 if is_number(names[0]) else 0
        if numeric_rows > 2:
            break
    return None


def read_rows(table: Table, header: Header, options: ReadOptions) -> Rows:
    check_limit(table.lines, MAX_ROWS, "rows")
    check_limit(table.lines * len(header.values), MAX_VALUES, "values")
    for name in (*KEY_COLUMNS, "flow", "simulated"):
        if header.names.count(name) > 1:
            raise InputError(f"row {header.row.number} names two `{name}` columns", "ambiguous")
    splitter = _Splitter(header, pad=table.separator is None)
    numbers = Numbers(options.decimal, table.likely_decimal or header.decimal)
    rows, measured = (
        Rows(),
        bytearray(),
    )  # a bytearray grows in place, where joining arrays needs room for two
    last_values = ""
    for chunk in chunks(dropwhile(lambda row: row.number <= header.row.number, table.rows)):
        start, lines = len(rows.numbers), []
        for row in chunk:
            if row.text == header.row.text or (row.text.startswith("#") and BREAK not in row.text):
                continue  # a comment, or the header again where two tables were joined
            columns, last_values, fault = splitter.split(row.text)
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
    if table.open_ended and splitter.ends_in_values and looks_cut(last_values.split(BREAK)[-20:]):
        rows.faults.setdefault(len(rows.numbers) - 1, "the file is cut short in this row's last number")
    values = np.frombuffer(measured).reshape(len(rows.numbers), -1)
    if header.axis is None:
        return Rows(rows.numbers, rows.columns, rows.faults, tiles=values)
    return Rows(rows.numbers, rows.columns, rows.faults, _as_traces(table, header, header.axis, values))


class _Splitter:
    """Parts a row's named cells from its values, without making a string of each of a thousand values."""

    def __init__(self, header: Header, pad: bool) -> None:
        self._values, self._pad = header.values, pad
        self._width = len(header.names)
        taken = set(header.values)
        self._named: dict[str, int] = {}
        for at, name in enumerate(header.names):
            if name and at not in taken:
                self._named.setdefault(name, at)
        self._needed = max(header.values, default=0) + 1
        self._before, self._after = min(header.values, default=0), self._width - self._needed
        self._in_one_run = header.values == list(range(self._before, self._needed))
        self.ends_in_values = not self._after

    def split(self, text: str) -> tuple[dict[str, str], str, str | None]:
        """(named cells, the values as one line, what is wrong with the row)."""
        fault, count = None, text.count(BREAK) + 1
        if count != self._width:
            cells = text.split(BREAK)
            if (count < self._needed and not self._pad) or "".join(cells[self._width :]).strip():
                fault = f"it has {count} cells, but the header has {self._width}"
                fault += "; the file may be cut short" if count < self._width else ""
                cells = cells[: self._before or self._width]
            text = BREAK.join([*cells, *[""] * (self._width - len(cells))][: self._width])
        if self._in_one_run:
            *before, rest = text.split(BREAK, self._before)
            values, *after = rest.rsplit(BREAK, self._after)
            # Columns after the values are counted from the end.
            cells, shift = before + after, len(self._values)
        else:
            cells, shift = text.split(BREAK), 0
            values = BREAK.join([cells[at] for at in self._values])
        named = {
            name: unguard(cells[at if at < self._before else at - shift].strip())
            for name, at in self._named.items()
        }
        return named, values, fault


def _column_name(cell: str) -> str:
    name = plain(unguard(cell)).lower()
    if name[:1].isdigit():
        return name
    name = " ".join(name.strip("#\ufeff\u200b ").split())
    return "flow" if name[:4] == "flow" and re.fullmatch(_FLOW_NAME, name) else name


def _tile_header(row: Row, names: list[str]) -> Header | None:
    if not any(name[:2] in ("fd", "r1") for name in names):
        return None
    short = [re.sub(r"^fd[ _]?0*", "fd", name) for name in names]
    found = [name for name in short if re.fullmatch(r"fd\d+|r\dc\d", name)]
    for expected in _TILE_NAMES:
        if sorted(found) == sorted(expected):
            return Header(row, names, [short.index(name) for name in expected])
    if len(found) > _FEW_POINTS:
        raise InputError(
            f"row {row.number} names {len(found)} tile columns; there must be fd1 to fd32, fd1 to fd36, "
            "or r1c1 to r6c6 with or without the corners",
            "wrong_kind",
        )
    return None


def _file_header(row: Row, names: list[str], below: list[Row]) -> Header | None:
    if "file" not in names:
        return None
    # An instrument's header may have a "File" setting, but not with more file names under it.
    under = below[0].cells[names.index("file") :][:1] if below else []
    is_column = len(KEY_COLUMNS.intersection(names)) > 1 or re.search(r"\w\.[A-Za-z]\w+\s*$", "".join(under))
    return Header(row, names, []) if is_column else None


def _axis_header(row: Row, names: list[str], below: list[Row], decimal: str | None) -> Header | None:
    if len(names) < 3:
        return None
    matches = {at: found[1] for at, name in enumerate(names) if (found := _SHIFT_NAME.fullmatch(name))}
    keyed = bool(KEY_COLUMNS.intersection(names))
    few = 2 if "file" not in names and (keyed or not names[0]) else _FEW_POINTS
    if len(matches) < few or _heads_columns_later(below):
        return None
    # A shift such as 401,247 has no thousands, so a mark that every cell has is the decimal one.
    marks = [mark for mark in ",." if all(mark in cell for cell in matches.values())]
    numbers = Numbers(None if marks else decimal, marks[0] if marks else None)
    (axis,), _ = numbers.parse([BREAK.join(matches.values())], [row.number])
    if not np.isfinite(axis).all() or (is_index(axis) and names[min(matches)][0] == "x"):
        return None
    if not keyed and (not is_ordered(axis) or _axis_runs_down(names, axis, below)):
        return None
    return Header(row, names, list(matches), axis, numbers.decimal)


def _heads_columns_later(below: list[Row]) -> bool:
    """Whether the rows so far were settings, one column a spectrum, above a table that runs downwards."""
    for row in takewhile(lambda row: not is_number(row.text[:40].partition(BREAK)[0]), below):
        first = row.text[:40].partition(BREAK)[0].strip().lower()
        if first in ("pixel", "wavelength", "wavenumber") or (
            first in KEY_COLUMNS and not row.text[-1].isdigit()
        ):
            return True
    return False


def _axis_runs_down(names: list[str], top: Floats, below: list[Row]) -> bool:
    """Whether the first column is the axis, though the top row is in order too."""
    from models.readers.vocabulary import is_axis_name

    first = np.array([small_number(row.text[:40].partition(BREAK)[0]) for row in below], float)
    if not is_ordered(first) or np.isnan(first).mean() > 0.5:
        return False
    if is_number(names[0]):
        return len(first) >= _FEW_POINTS
    return not is_index(first) and (is_index(top) or is_axis_name(names[0]))


def _as_traces(table: Table, header: Header, axis: Floats, values: Floats) -> Traces:
    above = [row.text for row in table.head if row.number < header.row.number]
    first = header.names[header.values[0]]
    is_cohort = not KEY_COLUMNS.isdisjoint(header.names)
    # A cohort's numbered columns are Raman shifts by definition, unless they merely count.
    usual = SHIFT if is_cohort and not is_index(axis) else None
    if is_cohort and not above and is_number(first):
        return Traces(axis, values, usual)  # without waiting for the vocabulary to load

    from models.readers.vocabulary import is_axis_name, read_facts, unit_of

    facts = read_facts(above, axis[0], axis[-1])
    corner = header.names[0] if is_axis_name(header.names[0]) and not is_cohort else ""
    unit = unit_of(first.lstrip("x+-0123456789.,e")) or unit_of(corner) or facts.unit or usual
    return Traces(axis, values, unit, facts.laser_nm, facts.technique)
