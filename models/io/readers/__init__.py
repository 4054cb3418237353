"""The one way in for users' files. See docs/input-files.md."""

from pathlib import Path
from typing import TYPE_CHECKING

from models.io.readers.options import ReadOptions

if TYPE_CHECKING:
    from models.records.samples import Entry


def read_entries(path: Path, options: ReadOptions = ReadOptions()) -> list["Entry"]:  # noqa: B008
    """The tests in a photo, instrument file, cohort table or folder. Raises InputError, naming the file."""
    from models.io.readers.entries import Finder  # `--help` imports this package, and needs no numpy

    return Finder(options).entries(path)
