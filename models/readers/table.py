"""Text as a stream of rows, whatever separates its cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple, TypeVar

from models.errors import InputError
from models.readers.limits import MAX_LINE_CHARS, check_limit
from models.readers.numbers import BREAK, is_number

KEY_COLUMNS = frozenset({"subject", "label", "file", "test"})

_SEPARATORS = "\t;|, "  # a tie goes to the earlier: a comma may be a decimal mark, and a space mere padding
_HEAD_LINES = 400  # the longest instrument headers have about 100
_CHUNK_CHARS = 1 << 20
_SNIFFED_CHARS = 300

Line = TypeVar("Line", bound=tuple[int, str])


class Row(NamedTuple):
    number: int  # as an editor or spreadsheet counts
    text: str  # the cells, with BREAK between them

    @property
    def cells(self) -> list[str]:
        return self.text.split(BREAK)

    @property
    def first(self) -> str:
        """The first cell that is not empty, or the start of a long one."""
        return self.text[:80].lstrip().partition(BREAK)[0].rstrip()


class Table:
    """Rows that are not blank. `head` holds the first few, to judge the layout by; `rows` yields them all."""

    def __init__(
        self, rows: Iterator[Row], separator: str | None = None, lines: int = 0, open_ended: bool = False
    ) -> None:
        self.separator = separator  # None for a worksheet, whose rows leave out their last empty cells
        self.lines = lines  # if known beforehand
        self.open_ended = open_ended  # no line end follows the last row, which may therefore be cut short
        # Semicolons separate where the comma is taken; a worksheet's numbers come with points.
        self.likely_decimal = {";": ",", None: "."}.get(separator)
        self.head = _take_head(rows)
        self.rows = chain(self.head, rows)


def read_text(stream: BinaryIO, key_columns: frozenset[str] = KEY_COLUMNS) -> Table:
    """`key_columns` are lower-case names by which the header is known."""
    lines, open_ended = _survey(stream)
    # Instruments put Latin-1 in their headers, where it does no harm. Cohorts refuse it in names.
    numbered = _numbered_lines(io.TextIOWrapper(stream, "utf-8-sig", "replace"))
    head = _take_head(numbered)
    separator = _find_separator([line for _, line in head], key_columns)
    return Table(_split(chain(head, numbered), separator), separator, lines, open_ended)


def chunks(rows: Iterable[Line]) -> Iterator[list[Line]]:
    """Enough rows at a time to parse quickly, and few enough to take little memory."""
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += len(row[1])
        if size >= _CHUNK_CHARS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _take_head(rows: Iterator[Line]) -> list[Line]:
    head, size = [], 0
    for row in rows:
        head.append(row)
        size += len(row[1])
        if len(head) == _HEAD_LINES or (size >= _CHUNK_CHARS and len(head) > 2):
            break
    return head


def _survey(stream: BinaryIO) -> tuple[int, bool]:
    """Counts the lines, so that a table past a limit is refused before any is parsed."""
    lines, last = 0, b""
    while block := stream.read(_CHUNK_CHARS):
        if b"\0" in block:
            raise InputError("it is damaged: there are NUL bytes in its text", "damaged")
        lines += block.count(b"\n" if b"\n" in block else b"\r")
        last = block[-1:]
    stream.seek(0)
    return lines, last not in b"\r\n"


def _numbered_lines(text: io.TextIOBase) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARS:
            check_limit(len(line), MAX_LINE_CHARS, "characters in a line")
        if not line.isspace():
            yield number, line.rstrip("\n")


def _find_separator(lines: list[str], key_columns: frozenset[str]) -> str:
    """The one that sets the key columns' names apart, or else the most numbers."""
    ends = (f"{line[:_SNIFFED_CHARS]}{line[_SNIFFED_CHARS:][-_SNIFFED_CHARS:]}" for line in lines[:50])
    headers = [line for line in map(str.lower, ends) if any(name in line for name in key_columns)][:8]
    starts = [line[:_SNIFFED_CHARS] for line in reversed(lines)]
    sample = [line for line in starts if not line.strip(f'0123456789.eE+-"{_SEPARATORS}')][:8] or starts[:8]

    def merit(separator: str) -> tuple[int, float, int]:
        names = max((len(key_columns.intersection(_filled(line, separator))) for line in headers), default=0)
        share = sum(_share_of_numbers(line, separator) for line in sample)
        if separator == " ":  # titles and file names have spaces too, so it must win clearly
            return (names if names > 2 else 0), share * 0.99, -1
        return (names if names > 1 else 0), share, sum(separator in line for line in sample)

    return max(_SEPARATORS, key=merit)


def _filled(line: str, separator: str) -> list[str]:
    return [cell for padded in _split_plain(line, separator).split(BREAK) if (cell := padded.strip(' "'))]


def _share_of_numbers(line: str, separator: str) -> float:
    if separator == "," and re.fullmatch(r"[-\d]+,\d+(, +[-\d]+,\d+)+", line):
        return 0  # in "176,36, 32822,795" it is the space that separates
    numbers = [is_number(cell) for cell in _filled(line, separator)]
    return sum(numbers) / len(numbers) if sum(numbers) > 1 else 0


def _split_plain(line: str, separator: str) -> str:
    if separator == " ":
        return BREAK.join(line.replace(", ", " ").split())
    return line.replace(separator, BREAK)


def _split(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[Row]:
    for number, line in lines:
        text = _split_quoted(number, line, lines, separator) if '"' in line else _split_plain(line, separator)
        if not text.isspace():
            yield Row(number, text)


def _split_quoted(number: int, line: str, rest: Iterator[tuple[int, str]], separator: str) -> str:
    def continued() -> Iterator[str]:
        yield line + "\n"
        yield from (more + "\n" for _, more in rest)
        raise csv.Error

    try:
        return BREAK.join(next(csv.reader(continued(), delimiter=separator, skipinitialspace=True))) or " "
    except csv.Error as error:
        raise InputError(f"row {number} opens a quotation that is never closed", "damaged") from error
