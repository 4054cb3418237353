"""Opening a file of any format."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from models.errors import InputError, naming
from models.io.files import read_bytes
from models.io.readers import limits
from models.io.readers.options import ReadOptions
from models.io.readers.signatures import HEAD_BYTES, PHOTO_KINDS, PHOTO_SUFFIXES, kind_of
from models.records.samples import Photo

if TYPE_CHECKING:
    from models.io.readers.row_table import Rows
    from models.io.readers.table import Table
    from models.io.readers.traces import Traces

    Contents = partial[Photo] | list[Traces] | Rows


def read_contents(path: Path, options: ReadOptions) -> "Contents":
    """What loads a photo, an instrument's spectra on their own axis, or a table with one sample a row."""
    if path.suffix.lower() in PHOTO_SUFFIXES and _size(path):
        return partial(_load_photo, path)
    with _open(path) as stream, naming(path):
        kind = kind_of(stream.read(HEAD_BYTES), path.suffix)
        stream.seek(0)
        if kind in PHOTO_KINDS:
            return partial(_load_photo, path, None if _size(path) else stream.read())
        with np.errstate(over="ignore", invalid="ignore"):  # absurd values are refused, and need no warning
            return _read_spectra(stream, kind, options)


def _size(path: Path) -> int:
    """0 unless it is an ordinary file."""
    try:
        return path.stat().st_size if path.is_file() else 0
    except OSError:
        return 0


def _open(path: Path) -> BinaryIO:
    """A large table is streamed. Pipes, and everything that must be refused, go through read_bytes."""
    if not 0 < _size(path) <= limits.MAX_TABLE_BYTES:
        return io.BytesIO(
            read_bytes(path, limits.MAX_TABLE_BYTES if _size(path) else limits.MAX_BINARY_BYTES)
        )
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", "unreadable") from error


def _load_photo(path: Path, data: bytes | None = None) -> Photo:
    from models.io.readers.photo import decode_photo

    data = data or read_bytes(path, limits.MAX_BINARY_BYTES)
    with naming(path):
        return decode_photo(data)


def _read_spectra(stream: BinaryIO, kind: str, options: ReadOptions) -> "list[Traces] | Rows":
    from models.io.readers.table import read_text
    from models.io.readers.traces import settle

    contents: list[Traces] | Rows
    if kind == "text":
        contents = _read_table(read_text(stream), options)
    elif kind == "xlsx":
        from models.io.readers.workbook import read_sheet

        contents = _read_table(read_sheet(_whole(stream, limits.MAX_BINARY_BYTES), options.sheet), options)
    elif kind == "wdf":
        from models.io.readers.renishaw_wdf import read_wdf

        contents = read_wdf(_whole(stream, limits.MAX_BINARY_BYTES))
    elif kind == "spc":
        from models.io.readers.galactic_spc import read_spc

        contents = read_spc(_whole(stream, limits.MAX_BINARY_BYTES))
    else:
        from models.io.readers.jcamp_dx import read_jcamp

        contents = read_jcamp(_whole(stream, limits.MAX_JCAMP_BYTES))
    if isinstance(contents, list):
        limits.check_limit(sum(len(traces.y) for traces in contents), limits.MAX_ROWS, "spectra")
        return [settle(traces, options) for traces in contents]
    return replace(contents, traces=contents.traces and settle(contents.traces, options))


def _whole(stream: BinaryIO, max_bytes: int) -> bytes:
    limits.check_limit(-(-stream.seek(0, io.SEEK_END) >> 20), max_bytes >> 20, "MB")
    stream.seek(0)
    return stream.read()


def _read_table(table: "Table", options: ReadOptions) -> "list[Traces] | Rows":
    from models.io.readers.row_header import find_header
    from models.io.readers.row_table import read_rows

    if header := find_header(table, options.decimal):
        return read_rows(table, header, options)
    from models.io.readers.column_table import read_columns

    return read_columns(table, options)
