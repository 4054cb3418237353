"""Text as a stream of rows, whatever separates its cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, compress, count, islice, repeat
from typing import BinaryIO, NamedTuple

import numpy as np

from models.errors import InputError
from models.io.readers.limits import MAX_LINE_CHARS, check_limit
from models.io.readers.numbers import BREAK, is_number

KEY_COLUMNS = frozenset({"subject", "label", "file", "test"})

_SEPARATORS = "\t;|, "  # a tie goes to the earlier: a comma may be a decimal mark, and a space mere padding
_NUMERIC_LINE = re.compile(f'(?=.*\\d)[-+\\d.eE"{_SEPARATORS}]+')
_HEAD_LINES = 400  # the longest instrument headers have about 100
_CHUNK_CHARS = 1 << 20
_SNIFFED_CHARS = 300
_LINES_IN_A_CELL = 100  # how far past a passage's end a quotation is followed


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
    """Rows that are not blank. `head` holds the first few, to judge the layout by.

    All of them come once, either from `chunks` or one by one from `rows`.
    """

    def __init__(
        self,
        chunks: Iterable[list[Row]],
        separator: str | None = None,
        lines: int = 0,
        open_ended: bool = False,
    ) -> None:
        self.separator = separator  # None for a worksheet, whose rows leave out their last empty cells
        self.lines = lines  # if known beforehand
        self.open_ended = open_ended  # no line end follows the last row, which may therefore be cut short
        # Semicolons separate where the comma is taken; a worksheet's numbers come with points.
        self.likely_decimal = {";": ",", None: "."}.get(separator)
        filled = filter(None, chunks)
        first = next(filled, [])
        self.head = first[:_HEAD_LINES]
        self.chunks = chain([first] if first else [], filled)
        self.rows = chain.from_iterable(self.chunks)


def read_text(stream: BinaryIO, key_columns: frozenset[str] = KEY_COLUMNS) -> Table:
    lines, open_ended = _survey(stream)
    passages = _passages(stream)
    first = next(passages, "")
    separator = _find_separator(first.split("\n", _HEAD_LINES)[:_HEAD_LINES], key_columns)
    return Table(_split(chain([first], passages), separator), separator, lines, open_ended)


def _survey(stream: BinaryIO) -> tuple[int, bool]:
    """Counts the lines, so that a table past a limit is refused before any is parsed."""
    lines, last = 0, b""
    while block := stream.read(_CHUNK_CHARS):
        if b"\0" in block:
            raise InputError("it is damaged: there are NUL bytes in its text", "damaged")
        line_end = ord("\n" if b"\n" in block else "\r")
        lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == line_end))
        last = block[-1:]
    stream.seek(0)
    return lines, last not in b"\r\n"


def _passages(stream: BinaryIO) -> Iterator[str]:
    """The text in long runs of whole rows, so that string methods do what would be a loop over lines."""
    # Instruments put Latin-1 in their headers, where it does no harm. Cohorts refuse it in names.
    with io.TextIOWrapper(stream, "utf-8-sig", "replace") as text:
        while start := text.read(_CHUNK_CHARS):
            pieces, quotes = [start], start.count('"') if '"' in start else 0
            room = MAX_LINE_CHARS - (len(start) - start.rfind("\n") - 1)
            for line in islice(iter(lambda: text.readline(MAX_LINE_CHARS + 1), ""), _LINES_IN_A_CELL):
                room -= len(line)
                check_limit(MAX_LINE_CHARS - room, MAX_LINE_CHARS, "characters in a line")
                pieces.append(line)
                quotes += line.count('"')
                if quotes % 2 == 0:
                    break
            yield "".join(pieces).removesuffix("\n")


def _find_separator(lines: list[str], key_columns: frozenset[str]) -> str:
    """The one that sets the key columns' names apart, or else the most numbers."""
    ends = (f"{line[:_SNIFFED_CHARS]}{line[_SNIFFED_CHARS:][-_SNIFFED_CHARS:]}" for line in lines[:50])
    headers = [line for line in map(str.lower, ends) if any(name in line for name in key_columns)][:8]
    numeric = (line for line in reversed(lines) if _NUMERIC_LINE.fullmatch(line[:_SNIFFED_CHARS]))
    sample = list(islice(numeric, 4)) or list(islice(filter(str.strip, reversed(lines)), 8))
    sample = [line[:_SNIFFED_CHARS] for line in sample]
    present = [
        separator for separator in _SEPARATORS if any(separator in line for line in (*headers, *sample))
    ]
    if len(present) < 2:
        return present[0] if present else ","

    def merit(separator: str) -> tuple[int, float, int]:
        names = max((len(key_columns.intersection(_filled(line, separator))) for line in headers), default=0)
        share = sum(_share_of_numbers(line, separator) for line in sample)
        if separator == " ":  # titles and file names have spaces too, so it must win clearly
            return (names if names > 2 else 0), share * 0.99, -1
        return (names if names > 1 else 0), share, sum(separator in line for line in sample)

    return max(present, key=merit)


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


def _split(passages: Iterable[str], separator: str) -> Iterator[list[Row]]:
    start = 1
    for passage in passages:
        if '"' in passage or separator == " ":
            lines = passage.split("\n")
            rest = enumerate(lines, start)  # a quotation takes the lines that it runs on to
            rows = (Row(number, _split_line(number, line, rest, separator)) for number, line in rest)
            yield [row for row in rows if row.text.strip()]
        else:
            lines = passage.replace(separator, BREAK).split("\n")
            numbered = compress(zip(count(start), lines), map(str.strip, lines))
            yield list(map(tuple.__new__, repeat(Row), numbered))  # Row(...) would be a Python call a line
        start += len(lines)


def _split_line(number: int, line: str, rest: Iterator[tuple[int, str]], separator: str) -> str:
    if '"' not in line:
        return _split_plain(line, separator)

    def continued() -> Iterator[str]:
        yield line + "\n"
        yield from (more + "\n" for _, more in rest)
        raise csv.Error

    try:
        return BREAK.join(next(csv.reader(continued(), delimiter=separator, skipinitialspace=True)))
    except csv.Error as error:
        raise InputError(f"row {number} opens a quotation that is never closed", "damaged") from error
