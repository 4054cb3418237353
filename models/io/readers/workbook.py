"""An xlsx workbook's sheet as a table."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import openpyxl

from models.errors import InputError
from models.io.readers.blocks import FEW_ROWS, starts_with_number
from models.io.readers.limits import MAX_ROWS, MAX_WORKBOOK_EXPANDED_BYTES, check_limit, parsing
from models.io.readers.numbers import BREAK
from models.io.readers.options import ReadOptions
from models.io.readers.row_header import find_header
from models.io.readers.table import Row, Table

# openpyxl warns of styles and extensions that it would not save again.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def read_sheet(data: bytes, name: str | None) -> Table:
    """The named sheet, or else the only one that holds samples."""
    sheets = _visible_sheets(data)
    if name is not None:
        if name not in sheets:
            raise InputError(f"it has no sheet {name!r}; it has {', '.join(map(repr, sheets))}")
        return sheets[name]
    filled = list(sheets) if len(sheets) == 1 else [name for name in sheets if _holds_samples(sheets[name])]
    if len(filled) != 1:
        names = ", ".join(map(repr, filled or sheets))
        raise InputError(f"it is unclear which sheet to read; choose among {names} with --sheet", "ambiguous")
    return sheets[filled[0]]


def _holds_samples(table: Table) -> bool:
    with suppress(InputError):  # such as a list of subjects and labels, with no samples
        return (
            bool(find_header(table, ReadOptions(decimal=".")))
            or sum(map(starts_with_number, table.head)) >= FEW_ROWS
        )
    return False


def _visible_sheets(data: bytes) -> dict[str, Table]:
    with parsing("workbook or zip"):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise InputError("it is a zip archive, not a sample or an xlsx workbook", "wrong_kind")
        expanded_mb = sum(member.file_size for member in members) >> 20
        check_limit(expanded_mb, MAX_WORKBOOK_EXPANDED_BYTES >> 20, "MB when unpacked")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        return {
            sheet.title: Table(_chunks(_rows(sheet)))
            for sheet in book.worksheets
            if sheet.sheet_state == "visible"
        }


def _chunks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    return iter(lambda: list(islice(rows, 1000)), [])


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs write a wrong size, and rows past it would be left out
    with parsing("workbook or zip"):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            text = BREAK.join(map(_as_typed, cells))
            if text.strip():
                check_limit(number, MAX_ROWS, "rows")
                yield Row(number, text)
            check_limit(number, 1 << 20, "rows")  # a sheet's own


def _as_typed(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # Excel stores a typed 007 as 7, under a format that shows the zeros.
    if type(value) is int and cell.has_style and re.fullmatch("00+", cell.number_format):
        return f"{value:0{len(cell.number_format)}}"
    return "" if value is None else str(value)
