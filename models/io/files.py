"""Reading files within a limit, and writing them so that a power cut leaves the old one or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from models.errors import InputError


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Raises InputError, naming the file, if it is unreadable, empty or too large."""
    too_large = InputError(f"{path}: the file is over the limit of {max_bytes >> 20} MB", "too_large")
    try:
        size = path.stat().st_size
        if size > max_bytes:
            raise too_large
        with path.open("rb") as stream:
            data = stream.read(size or max_bytes + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", "unreadable") from error
    if len(data) > max_bytes:
        raise too_large
    if not data:
        raise InputError(f"{path}: the file is empty", "empty")
    return data


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as stream:
        stream.write(data)


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A stream whose content takes the file's place, once it is whole."""
    staged = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with os.fdopen(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        staged.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        staged.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Makes a rename or a new file in this folder survive a power cut."""
    if os.name == "posix":  # Windows hosts cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
