"""Finding the header of a table with one sample a row: a cohort, or a map with its axis along the top."""

import re
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from models.assays.filter.tiles import ALL_TILES, TILES
from models.errors import InputError
from models.io.readers.numbers import BREAK, Numbers, is_missing, is_number, plain, small_number
from models.io.readers.options import ReadOptions
from models.io.readers.table import KEY_COLUMNS, Row, Table
from models.io.readers.traces import is_index, is_ordered
from models.io.readers.vocabulary import is_axis_name
from models.io.spreadsheet import unguard
from models.records.samples import Floats

_FEW_POINTS = 8  # fewer numbers may be in order by chance, or be the names of metadata columns
_SHIFT_NAME = re.compile(r"x?([-+]?[\d.,]+(?:[ '’]\d{3}[\d.,]*)?(?:e[-+]?\d+)?) ?\(?(cm-1|1/cm|nm)?\)?")
_FLOW_NAME = r"flow[ _]*[(\[]?l[/_ ]?(per_)?min[)\]]?"
_TILE_NAMES = (
    *([f"fd{at + 1}" for at in range(len(tiles))] for tiles in (TILES, ALL_TILES)),
    *([f"r{row + 1}c{column + 1}" for row, column in tiles] for tiles in (TILES, ALL_TILES)),
)


@dataclass(frozen=True)
class Header:
    row: Row
    names: list[str]  # in lower case
    values: list[int]  # the columns of measured values, if there are any
    axis: Floats | None = None  # None if the values are tile dimensions
    decimal: str | None = None  # as the axis shows it


def find_header(table: Table, options: ReadOptions) -> Header | None:
    """None if the table does not have one sample a row."""
    numeric_rows, incomplete, above = 0, None, list[str]()
    for at, row in enumerate(table.head):
        if BREAK not in row.text and row.text.strip().lower() != "file":
            continue
        names, below = options.rename(column_names(row)), table.head[at + 1 :]
        if len(above) == len(names) > _FEW_POINTS and sum(map(bool, above)) > 1:  # names, then the axis
            names = [
                up if is_missing(own) or is_axis_name(own) else own
                for up, own in zip(above, names, strict=True)
            ]
        above = names
        first_cells = {other.first.lower() for other in (row, *below[:1])}
        if first_cells == {"subject", "label"} and KEY_COLUMNS.isdisjoint(names[1:]) and len(names) > 2:
            raise InputError(
                "it has a sample in each column; transpose it, to have one in each row", "wrong_kind"
            )
        header = _tile_header(row, names) or _axis_header(row, names, below, options.decimal)
        if header := header or _file_header(row, names, below):
            return header
        if "subject" in names and "label" in names:
            incomplete = row
        numeric_rows = numeric_rows + 1 if is_number(row.first) else 0
        if numeric_rows > 2 or (incomplete and row is not incomplete):
            break
    if incomplete:
        raise InputError(
            f"row {incomplete.number} names no `file` column, Raman shifts or tile dimensions. "
            "If the shifts are in another file, give --axis; if this lists the labels, give it as --labels; "
            "if it has a row for each point, pivot it to have a row for each spectrum",
            "wrong_kind",
        )
    return None


def column_names(row: Row) -> list[str]:
    return [_column_name(cell) for cell in row.cells]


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
    keyed = len(KEY_COLUMNS.intersection(names))
    # Horiba and Ocean leave the cells above their coordinates and times empty.
    has_corner = not names[0] and bool(below) and below[0].text[0] != BREAK
    enough = 2 if "file" not in names and (keyed or has_corner) else _FEW_POINTS
    if len(matches) < enough or (keyed < 2 and _heads_columns_later(below)):
        return None
    # A shift such as 401,247 has no thousands, so a mark that every cell has is the decimal one.
    marks = [mark for mark in ",." if all(mark in cell for cell in matches.values())]
    numbers = Numbers(None if marks else decimal, marks[0] if marks else None)
    try:
        (axis,), _ = numbers.parse([BREAK.join(matches.values())], [row.number])
    except InputError:
        if keyed:
            raise
        return None  # it may be a first row of data, whose decimal mark the other rows will show
    if not np.isfinite(axis).all() or (is_index(axis) and names[min(matches)][0] == "x"):
        return None
    numbers_samples = keyed < 2 and axis[0] > 1 and len(axis) < 100 and is_index(axis - axis[0])  # 101 to 108
    if numbers_samples and _axis_runs_down("shift", axis, below):
        return None
    if not keyed and (not is_ordered(axis) or _axis_runs_down("" if has_corner else row.first, axis, below)):
        return None
    return Header(row, names, list(matches), axis, numbers.decimal)


def _heads_columns_later(below: list[Row]) -> bool:
    """Whether the rows so far were settings, one column a spectrum, above a table that runs downwards."""
    settings = takewhile(lambda row: not is_number(row.first), below)
    return any(row.first.lower() in ("pixel", "wavelength", "wavenumber") for row in settings)


def _axis_runs_down(corner: str, top: Floats, below: list[Row]) -> bool:
    """Whether the first column is the axis, though the top row is in order too."""
    down = np.array([small_number(row.first) for row in below], float)
    if not is_ordered(down) or np.isnan(down).mean() > 0.5:
        return False
    if is_number(corner) or len(top) < _FEW_POINTS:
        return len(down) >= _FEW_POINTS
    return not is_index(down) and (is_index(top) or is_axis_name(corner))
