"""How much one input may hold. docs/input-files.md states these."""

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
