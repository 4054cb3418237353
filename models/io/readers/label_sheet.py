"""Giving samples the labels, subjects and metadata that a separate sheet lists."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from models.errors import InputError
from models.io.readers.options import ReadOptions
from models.io.readers.row_header import Header, column_names
from models.io.readers.row_table import read_rows
from models.io.readers.table import KEY_COLUMNS, Table
from models.records.identity import code_key
from models.records.samples import Entry

Columns = Mapping[str, str]


def match_rows(
    table: Table, entries: Sequence[Entry], options: ReadOptions
) -> tuple[list[Columns], list[str]]:
    """(the sheet's row for each entry, which is empty if it has none; notes)."""
    headers = (Header(row, options.rename(column_names(row), numbered=True), []) for row in table.head)
    header = next((header for header in headers if KEY_COLUMNS.intersection(header.names)), None)
    if header is None:
        raise InputError("it has no `label` column; add a header, or name it with --label-column", "no_label")
    sheet = read_rows(table, header, options)
    for at, fault in sheet.faults.items():
        raise InputError(f"row {sheet.numbers[at]}: {fault}", "damaged")
    rows, known = sheet.columns, {name for entry in entries for name in entry.columns}
    keys = ["file"] if "file" in rows[0] else [name for name in rows[0] if name in known - {"label"}]
    is_bare = not known and set(rows[0]) <= {"subject", "label"} and len(rows) == len(entries)
    if is_bare and len({entry.origin.rpartition(" row ")[0] or entry.origin for entry in entries}) == 1:
        return list(rows), ["The rows of --labels were matched to the table's samples by their order."]
    if not keys:
        raise InputError(
            f"none of its columns ({', '.join(list(rows[0])[:12])}) says which sample a row means. It needs a header "
            "with `file`, or with a column that the samples have too. Give them a `subject` with --layout (such as "
            "'{subject}/*') or --subject-column (`column`, where each spectrum is a column)"
        )
    listed: dict[tuple[str, ...], Columns] = {}
    for number, row in zip(sheet.numbers, rows, strict=True):
        key = tuple(code_key(row[name].replace("\\", "/").removeprefix("./")) for name in keys)
        if all(key) and listed.setdefault(key, row) != row:
            raise InputError(f"row {number} repeats {' '.join(key)!r} with other values", "ambiguous")
    found = [next((key for key in _keys(entry, keys) if key in listed), ()) for entry in entries]
    if keys == ["file"]:
        meant = Counter(key for key, _ in set(zip(found, map(_file, entries), strict=True)) if key)
        for (name,) in (key for key, count in meant.items() if count > 1):
            raise InputError(f"several files are called {name!r}; give their folders too", "ambiguous")
    if not any(found):
        own, theirs = " ".join(_keys(entries[0], keys)[-1]), " ".join(rows[0][name] for name in keys)
        raise InputError(f"no row matches by {' and '.join(keys)}: it has {theirs!r}, and a sample {own!r}")
    unused = len(listed.keys() - set(found))
    note = f"The rows of --labels were matched by {' and '.join(keys)}; {unused} of them match no sample."
    blank = {"label": ""} if "label" in rows[0] else {}  # the sheet's labels replace all others
    matched = (listed.get(key, blank).items() for key in found)
    return [{name: cell for name, cell in row if name != "file"} for row in matched], [note]


def _file(entry: Entry) -> PurePosixPath:
    return PurePosixPath(entry.columns.get("file", entry.origin).replace("\\", "/"))


def _keys(entry: Entry, names: list[str]) -> list[tuple[str, ...]]:
    """How the sheet may name this entry. A file may be given without its folders or its suffix."""
    if names != ["file"]:
        return [tuple(code_key(entry.columns.get(name, "")) for name in names)]
    file = _file(entry)
    spellings = file.parts, (*file.parts[:-1], file.stem)
    return [(code_key("/".join(parts[at:])),) for at in range(len(spellings[1])) for parts in spellings]
