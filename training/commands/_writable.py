"""Checking where a command will write, before it starts its long work."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from models.errors import InputError


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path]) -> None:
    """Raises InputError unless each named output can be written and is no input or other output."""
    named = {name: path for name, path in outputs.items() if path is not None}
    taken: dict[object, str] = {}
    for name, path in named.items():
        _check_writable(name, path)
        if (other := taken.setdefault(_identity(path), name)) != name:
            raise InputError(f"{path}: {other} and {name} name the same file")
    for source in inputs:
        if name := taken.get(_identity(source), ""):
            raise InputError(f"{named[name]}: {name} would overwrite an input")


def _check_writable(name: str, path: Path) -> None:
    try:
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise InputError(f"{path}: {name} must name a file in a folder that exists")
        # The name is as long as the one that the write is staged under.
        with tempfile.NamedTemporaryFile(prefix=f".{path.name}.", suffix=".part", dir=path.parent):
            pass
    except OSError as error:
        raise InputError(f"{path}: {name} cannot be written ({error.strerror})") from error


def _identity(path: Path) -> object:
    """The same for every name of one file, through links and on disks that ignore case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path).casefold()
    return status.st_dev, status.st_ino
