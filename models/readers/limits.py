"""How much one input may hold. docs/input-files.md states these."""

MAX_TABLE_BYTES = 2 << 30
MAX_BINARY_BYTES = 512 << 20  # a photo, workbook or binary instrument file
MAX_PIXELS = 80_000_000
MAX_ROWS = 2_000_000
MAX_LINE_CHARS = 4_000_000
MAX_VALUES = 250_000_000
