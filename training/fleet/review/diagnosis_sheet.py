"""Reading a spreadsheet of confirmed diagnoses."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from models.errors import InputError, naming
from models.io.files import read_bytes
from models.io.readers.any_format import read_table
from models.io.readers.sample_columns import check_encoding
from models.io.readers.table import Row, Table
from models.io.spreadsheet import unguard
from models.records.identity import fold

MAX_BYTES = 256 << 20
_KEYS = frozenset({"subject", "record", "diagnosis", "label"})
_COLUMNS = _KEYS | {"assay", "site", "device", "basis", "diagnosis_in_doubt"}
# Where these are, `label` is what a model said.
_MODEL_OUTPUT = frozenset({"outcome", "probabilities", "certainty"})


class Line(NamedTuple):
    number: int
    diagnosis: str
    subject: str = ""
    record: str = ""
    assay: str = ""
    site: str = ""
    device: str = ""
    basis: str = ""
    diagnosis_in_doubt: str = ""  # in a sheet that began as an export


def read_sheet_of_diagnoses(path: Path, sheet: str | None) -> list[Line]:
    """Raises InputError, naming the file."""
    data = read_bytes(path, MAX_BYTES)
    with naming(path):
        return list(_lines(read_table(io.BytesIO(data), sheet, _KEYS)))


def _lines(table: Table) -> Iterator[Line]:
    header = next((row for row in table.head if _is_header(_names(row))), None)
    if header is None:
        raise InputError("no row names both a `subject` (or `record`) and a `diagnosis` column", "wrong_kind")
    names = _names(header)
    if repeated := sorted(name for name in _COLUMNS if names.count(name) > 1):
        raise InputError(f"it has two `{repeated[0]}` columns", "ambiguous")
    if "diagnosis" not in names and _MODEL_OUTPUT.intersection(names):
        raise InputError(
            "its `label` column is a model's output; put what was confirmed in a `diagnosis` column"
        )
    source = "diagnosis" if "diagnosis" in names else "label"
    for row in table.rows:
        if row.number > header.number and _names(row, len(names)) != names:  # pasted lists repeat the header
            with naming(f"row {row.number}"):
                yield _line(row, names, source)


def _line(row: Row, names: list[str], source: str) -> Line:
    cells = row.cells
    if any(cell.strip() for cell in cells[len(names) :]):
        raise InputError("it has more cells than there are column names; quote any that holds the separator")
    given = {
        name: unguard(cell.strip()) for name, cell in zip(names, cells, strict=False) if name in _COLUMNS
    }
    diagnosis = given.get(source, "")
    check_encoding({"subject": given.get("subject", ""), "label": diagnosis})
    others = {name: given.get(name, "") for name in Line._field_defaults}
    return Line(row.number, diagnosis, **others)


def _names(row: Row, limit: int | None = None) -> list[str]:
    return [fold(cell).lstrip("#") for cell in row.cells[:limit]]


def _is_header(names: list[str]) -> bool:
    return bool({"subject", "record"}.intersection(names) and {"diagnosis", "label"}.intersection(names))
