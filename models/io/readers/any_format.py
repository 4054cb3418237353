"""Opening a file of any format."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import BinaryIO

import numpy as np

from models.errors import InputError, naming
from models.io.files import read_bytes
from models.io.readers.limits import MAX_BINARY_BYTES, MAX_JCAMP_BYTES, MAX_ROWS, MAX_TABLE_BYTES, check_limit
from models.io.readers.options import ReadOptions
from models.io.readers.row_header import find_header
from models.io.readers.row_table import Rows, read_rows
from models.io.readers.signatures import HEAD_BYTES, PHOTO_FORMATS, PHOTO_SUFFIXES, Format, format_of
from models.io.readers.table import KEY_COLUMNS, Table, read_text
from models.io.readers.traces import Traces, settle
from models.records.samples import Photo

# What loads a photo, an instrument's spectra on their own axis, or a table with one sample a row.
Contents = partial[Photo] | list[Traces] | Rows

# Each reader takes the file's bytes, and is imported only for a file of its format.
_INSTRUMENT_READERS = {
    Format.WDF: ("renishaw_wdf:read_wdf", MAX_BINARY_BYTES),
    Format.SPC: ("galactic_spc:read_spc", MAX_BINARY_BYTES),
    Format.OPUS: ("bruker_opus:read_opus", MAX_BINARY_BYTES),
    Format.JCAMP: ("jcamp_dx:read_jcamp", MAX_JCAMP_BYTES),
}


def read_contents(path: Path, options: ReadOptions) -> Contents:
    """Raises InputError, naming the file."""
    if path.suffix.lower() in PHOTO_SUFFIXES and _size(path):
        return partial(_load_photo, path)
    # Absurd values are refused, and need no warning.
    with _open(path) as stream, naming(path), np.errstate(over="ignore", invalid="ignore"):
        kind = _format(stream, path.suffix)
        if kind in PHOTO_FORMATS:
            return partial(_load_photo, path, None if _size(path) else stream.read())
        if kind in _INSTRUMENT_READERS:
            reader, max_bytes = _INSTRUMENT_READERS[kind]
            found = resolve_name(f"{__package__}.{reader}")(_whole(stream, max_bytes))
        else:
            found = _read_samples(read_table(stream, options.sheet, _key_columns(options)), path, options)
        if isinstance(found, Rows):
            return replace(found, traces=found.traces and settle(found.traces, options))
        check_limit(sum(len(traces.y) for traces in found), MAX_ROWS, "spectra")
        return [settle(traces, options) for traces in found]


def _read_samples(table: Table, path: Path, options: ReadOptions) -> Rows | list[Traces]:
    header = None
    with suppress(InputError) if options.axis else nullcontext():
        header = find_header(table, options)
    if options.axis and (not header or header.axis is not None):
        from models.io.readers.separate_axis import read_axis, read_intensities

        beside = path.parent / options.axis
        with open_table(beside if beside.exists() else options.axis, options) as numbers:
            axis = read_axis(numbers, options.decimal)
        return read_intensities(table, axis, options)
    if header:
        return read_rows(table, header, options)
    from models.io.readers.column_table import read_columns

    return read_columns(table, options)


@contextmanager
def open_table(path: Path, options: ReadOptions, sheet: str | None = None) -> Iterator[Table]:
    """A table that an option names. Any InputError within will name the file."""
    with _open(path) as stream, naming(path):
        yield read_table(stream, sheet, _key_columns(options))


def _key_columns(options: ReadOptions) -> frozenset[str]:
    chosen = filter(None, (options.subject_column, options.label_column))
    return KEY_COLUMNS | {name.lower() for name in chosen if not name.isdecimal()}


def read_table(stream: BinaryIO, sheet: str | None, key_columns: frozenset[str] = KEY_COLUMNS) -> Table:
    """Text, or a workbook's sheet. `key_columns` are lower-case names by which the header is known."""
    kind = _format(stream)
    if kind is Format.XLSX:
        from models.io.readers.workbook import read_sheet

        return read_sheet(_whole(stream, MAX_BINARY_BYTES), sheet)
    if kind is not Format.TEXT:
        raise InputError("it is not a CSV or xlsx table", "wrong_kind")
    return read_text(stream, key_columns)


def _format(stream: BinaryIO, suffix: str = "") -> Format:
    head = stream.read(HEAD_BYTES)
    stream.seek(0)
    return format_of(head, suffix)


def _size(path: Path) -> int:
    """0 unless it is an ordinary file."""
    return path.stat().st_size if os.path.isfile(path) else 0  # noqa: PTH113 (pathlib raises for a long name)


def _open(path: Path) -> BinaryIO:
    """A large table is streamed. Pipes, and everything that must be refused, go through read_bytes."""
    if 0 < _size(path) <= MAX_TABLE_BYTES and os.access(path, os.R_OK):
        return path.open("rb")
    return io.BytesIO(read_bytes(path, MAX_TABLE_BYTES if _size(path) else MAX_BINARY_BYTES))


def _whole(stream: BinaryIO, max_bytes: int) -> bytes:
    check_limit(-(-stream.seek(0, io.SEEK_END) >> 20), max_bytes >> 20, "MB")
    stream.seek(0)
    return stream.read()


def _load_photo(path: Path, data: bytes | None = None) -> Photo:
    from models.io.readers.photo import decode_photo

    data = data or read_bytes(path, MAX_BINARY_BYTES)
    with naming(path):
        return decode_photo(data)
