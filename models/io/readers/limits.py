"""Refusing an input that is too large or damaged. docs/input-files.md states the limits."""

from collections.abc import Iterator
from contextlib import contextmanager

from models.errors import InputError

MAX_TABLE_BYTES = 2 << 30
MAX_BINARY_BYTES = 512 << 20  # a photo, workbook, .wdf or .spc file
MAX_JCAMP_BYTES = 32 << 20
MAX_WORKBOOK_EXPANDED_BYTES = 1 << 30
MAX_PIXELS = 80_000_000
MAX_ROWS = 500_000  # also the spectra in a file, the points in a spectrum and the files in a folder
MAX_LONG_MAP_ROWS = 30_000_000  # a map with one row for each point of each spectrum
MAX_BLOCKS = 100_000  # runs of numbers with text between them
MAX_LINE_CHARS = 8_000_000
MAX_VALUES = 250_000_000


def check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"it is over the limit of {limit:,} {unit}", "too_large")


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Blames the file for any failure, since the libraries that parse files share no class of error."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the {what} is damaged or cut short ({error})", "damaged") from error
