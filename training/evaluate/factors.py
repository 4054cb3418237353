"""A cohort's metadata columns, as categories and as numbers."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Literal

import numpy as np

from models.io.readers.numbers import is_missing, small_number
from models.records.identity import respell
from models.records.samples import Floats, Ints

MAX_LEVELS = 12
BLANK = "(blank)"
_MOSTLY = 0.8
_IDENTIFIER_WORDS = {
    *("id", "no", "nr", "num", "number", "index", "idx", "row", "unnamed", "code", "barcode", "serial"),
    *("mrn", "accession", "record", "sample", "specimen", "patient", "participant"),
}
_MEASURE_WORDS = {"age", "years", "weight", "height", "volume", "time", "date", "day", "order"}
_WITH_UNIT = re.compile(r"[<>≤≥~]?\s*([-+]?[\d.,]+)\s*[^\W\d_]{0,6}[%+]?")
_WRITTEN_DATE = re.compile(r"(\d{1,4}|[A-Za-z]{3,9})[-./ ]+(\d\d?|[A-Za-z]{3,9})[-./, ]+(\d{1,4})([ T,].*)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_ORDERS = ((0, 1, 2), (2, 1, 0), (2, 0, 1))  # where the year, month and day stand

Kind = Literal["category", "number", "date", "identifier", "constant"]


@dataclass(frozen=True, eq=False)
class Factor:
    name: str
    kind: Kind
    values: Sequence[str]  # each spelling once
    codes: Ints  # by test, indices into `values`
    numbers: Floats  # by test; NaN where a cell is no number or date

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("number", "date")

    def levels(self, most: int = MAX_LEVELS) -> tuple[list[str], Ints]:
        """At most `most` names, and each test's index into them: quartiles, or the commonest values."""
        if len(self.values) <= most:
            return list(self.values), self.codes
        if self.is_ordered:
            measured = ~np.isnan(self.numbers)
            edges = np.quantile(self.numbers[measured], [0.25, 0.5, 0.75], method="lower")
            quartiles = np.where(measured, np.searchsorted(edges, self.numbers), 4)
            found, codes = np.unique(quartiles, return_inverse=True)
            spans = (self.codes[quartiles == at] for at in found)
            names = [" to ".join(dict.fromkeys(self.values[at] for at in (s.min(), s.max()))) for s in spans]
            return names if measured.all() else [*names[:-1], "(blank or other)"], codes
        common = np.sort(np.argsort(-np.bincount(self.codes), kind="stable")[: most - 1])
        recode = np.full(len(self.values), len(common))
        recode[common] = np.arange(len(common))
        others = f"({len(self.values) - len(common)} others)"
        return [*(self.values[at] for at in common), others], recode[self.codes]


def read_factors(metadata: Mapping[str, Sequence[str]], groups: Ints) -> list[Factor]:
    return [_read_factor(name, cells, groups) for name, cells in metadata.items()]


def _read_factor(name: str, cells: Sequence[str], groups: Ints) -> Factor:
    cells = [cell or BLANK for cell in respell(cells)]
    distinct = set(cells)
    filled = [cell for cell in distinct if cell != BLANK and not is_missing(cell)]
    kind, parsed = _parse(filled)
    values = sorted(distinct, key=lambda cell: (parsed.get(cell, math.inf), cell == BLANK, cell))
    index = {value: at for at, value in enumerate(values)}
    codes = np.array([index[cell] for cell in cells])
    numbers = np.array([parsed.get(value, np.nan) for value in values])[codes]
    owners = np.bincount(np.unique(codes * (groups.max() + 1) + groups) // (groups.max() + 1))
    private = len(filled) > 2 and np.mean([owners[index[cell]] == 1 for cell in filled]) >= 0.9
    if len(values) == 1:
        kind = "constant"
    elif private and (kind == "category" or (kind == "number" and _is_serial(name, numbers))):
        kind = "identifier"
    return Factor(name, kind, values, codes, numbers)


def _parse(cells: Sequence[str]) -> tuple[Kind, dict[str, float]]:
    """Numbers or dates, if most cells are. Of the ways to read dates, that which puts them closest together."""

    def read(parse: Callable[[str], float | None]) -> dict[str, float]:
        found = {cell: value for cell in cells if (value := parse(cell)) is not None}
        return found if len(found) >= max(2, _MOSTLY * len(cells)) else {}

    if numbers := read(_number):
        return "number", numbers
    if readings := [dates for order in _DATE_ORDERS if (dates := read(partial(_day, order)))]:
        return "date", max(
            readings, key=lambda dates: (len(dates), min(dates.values()) - max(dates.values()))
        )
    return "category", {}


def _is_serial(name: str, numbers: Floats) -> bool:
    """Whether numbers that no two subjects share only name them. In a table sorted by class they would predict it."""
    words = set(re.findall(r"[^\W\d_]+", name))
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if words & _MEASURE_WORDS or (distinct % 1).any():
        return False
    if words & _IDENTIFIER_WORDS or any(word.removesuffix("id") in _IDENTIFIER_WORDS for word in words):
        return True
    steps = np.diff(distinct)
    return bool(np.mean(steps == np.median(steps)) >= _MOSTLY)


def _number(cell: str) -> float | None:
    """Also "61 y" and ">89", as ages are often written."""
    value = small_number(match[1] if (match := _WITH_UNIT.fullmatch(cell)) else cell)
    return value if value is not None and math.isfinite(value) else None


def _day(order: tuple[int, int, int], cell: str) -> float | None:
    if not (match := _WRITTEN_DATE.fullmatch(cell)):
        return None
    year, month, day = (match[at + 1] for at in order)
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        return date(int(year) + 2000 * (len(year) < 3), number, int(day)).toordinal()
    except ValueError:
        return None
