"""Cells as numbers: decimal marks, thousands separators and missing values."""

import math
import re
import struct
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np

from models.errors import InputError
from models.records.samples import Floats

BREAK = "\x1f"  # between a row's cells, whatever the file used; str.strip takes it for a space

_JSON = msgspec.json.Decoder(list[float])
_PARSED_AT_ONCE = 1000  # values; more would leave the processor's cache
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*((?!\1)[.,]\d*)?")
_MISSING = re.compile(
    r"(?i)|-+|\.|\?|\ufffd|#?n/?a|#nv|#[\w/]+[!?]|null|none|[-+]?(nan|inf(inity)?|∞|1[.,]#\w+)"
)
# A mark {0} that cannot be separating thousands, so is the decimal mark; {1} is the other.
_PROOF = r"""(?x) [{0}] (?:
    (?!\d{{3}}(?![\deE]))                     # not before exactly three digits
  | (?<=\d{{4}}.)                             # after four or more
  | (?<![1-9].)(?<!\d\d.)                     # after a lone zero, or nothing
  | (?<=[{1}\ ]\d{{3}}.)(?<=\d.{{5}}) )       # after thousands that are marked otherwise
"""


class Unread(NamedTuple):
    """A cell that is neither a number nor missing."""

    row: int
    column: int
    reason: str


def plain(cell: str) -> str:
    """Without padding, and with typographic digits, spaces and minus signs as ASCII."""
    return (cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")).strip()


def is_number(cell: str) -> bool:
    cell = plain(cell)
    return bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(plain(cell)))


def small_number(cell: str) -> float | None:
    """A flow, wavelength or the like, where a mark can only be the decimal one."""
    cell = plain(cell)
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def looks_cut(cells: Sequence[str]) -> bool:
    """Whether the last of these neighbouring numbers has lost its end."""
    *others, last = (cell.strip() for cell in cells)
    if len(others) < 8:
        return False
    *forms, form = (re.sub(r"[\d+-]", "0", cell.lstrip("+-0123456789")) for cell in (*others, last))
    if len(set(forms)) == 1 and form != forms[0] and forms[0].startswith(form):
        return True  # all the others have more decimals, or an exponent
    values = [small_number(cell) or 0 for cell in others]
    low, high = 0.9 * min(values), 1.1 * max(values)
    # A whole number far below its neighbours, which more digits would put among them.
    whole = float(last) if last.isdecimal() else 0
    restored = ((whole * 10**lost, (whole + 1) * 10**lost) for lost in range(1, 7))
    return 0 < 3 * whole < low and any(least < high and low < most for least, most in restored)


class Numbers:
    """Reads one table's numbers, learning its decimal mark from the first that show it."""

    def __init__(self, decimal: str | None, likely: str | None = None, on_axis: str | None = None) -> None:
        """For when every number could be read both ways: the mark that the separator suggests, and the axis's."""
        self.decimal, self._likely, self._on_axis = decimal, likely, on_axis

    def parse(self, lines: Sequence[str], row_numbers: Sequence[int]) -> tuple[Floats, list[Unread]]:
        """Lines with equal numbers of cells. Missing and unread cells are NaN; an unclear mark is InputError."""
        self.decimal = self.decimal or self._find_decimal(lines)
        with suppress(ValueError):
            return self._parse_quickly(lines), []
        values = np.empty((len(lines), lines[0].count(BREAK) + 1))
        unread = []
        for row, line in enumerate(lines):
            with suppress(ValueError):
                values[row] = self._parse_quickly([line])
                continue
            for column, cell in enumerate(line.split(BREAK)):
                try:
                    values[row, column] = self._parse_cell(plain(cell), row_numbers[row])
                except ValueError:
                    values[row, column] = math.nan
                    unread.append(Unread(row, column, f"{cell.strip()[:40]!r} is not a number"))
        return values, unread

    def _parse_quickly(self, lines: Sequence[str]) -> Floats:
        # loadtxt would skip an empty line, and knows only the point.
        text = "" if self.decimal == "." else "".join(lines)
        if not all(lines) or "." in text:
            raise ValueError
        if self.decimal == ",":
            lines = [line.replace(",", ".") for line in lines]
        # Most numbers are written as JSON's are, and msgspec parses those five times faster than numpy does.
        with suppress(msgspec.DecodeError, struct.error):
            width = lines[0].count(BREAK) + 1
            step = -(-_PARSED_AT_ONCE // width)
            packed = (
                struct.pack(f"{len(some) * width}d", *_JSON.decode(f"[{','.join(some)}]".replace(BREAK, ",")))
                for some in (lines[at : at + step] for at in range(0, len(lines), step))
            )
            return np.frombuffer(b"".join(packed)).reshape(-1, width)
        return np.loadtxt(lines, comments=None, delimiter=BREAK, ndmin=2)

    def _parse_cell(self, cell: str, row_number: int) -> float:
        ordinary, grouped = _NUMBER.fullmatch(cell), _GROUPED.fullmatch(cell)
        if ordinary and grouped and self.decimal is None:
            raise InputError(
                f"in row {row_number}, {cell!r} may have decimals or thousands; give the decimal mark with --decimal",
                "ambiguous",
            )
        if grouped and not (ordinary and grouped[1] == self.decimal):
            cell = cell.replace(grouped[1], "")
        elif _MISSING.fullmatch(cell):
            return math.nan
        elif not ordinary:
            raise ValueError
        return float(cell.replace(",", "."))

    def _find_decimal(self, lines: Sequence[str]) -> str | None:
        text = "".join(lines)
        marks = [mark for mark in ".," if mark in text]
        proven = [mark for mark in marks if _proves_decimal(mark, lines)]
        if proven or len(marks) != 1:
            return proven[0] if len(proven) == 1 else None
        (mark,) = marks
        other = "," if mark == "." else "."
        if _mixes_hundreds_with(mark, lines):
            if other in (self._likely, self._on_axis):
                return other
            return mark if self._likely == "." else None  # a worksheet's own numbers have no thousands
        if mark == ".":
            return self._on_axis or mark
        return mark if self._likely == mark else self._on_axis


def _proves_decimal(mark: str, lines: Sequence[str]) -> bool:
    proof = re.compile(_PROOF.format(mark, "," if mark == "." else "."))
    for line in lines:
        # Only a number is proof: "n.d." and "blurred, repeated" are not.
        if proof.search(line) and any(proof.search(cell) and is_number(cell) for cell in line.split(BREAK)):
            return True
    return False


def _mixes_hundreds_with(mark: str, lines: Sequence[str]) -> bool:
    """As in a column, or a lone row, of 987 and 1.234, where the mark may well separate thousands."""
    columns = map(" ".join, zip(*(line.split(BREAK) for line in lines), strict=True))
    return any(
        re.search(rf"\d[{mark}]\d", text) and re.search(r"(?<![\d.,])\d{3}(?![\d.,])", text)
        for text in (lines if len(lines) == 1 else columns)
    )
