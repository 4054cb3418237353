"""The cohort columns that say something about a sample."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from models.errors import InputError
from models.io.readers.numbers import is_missing, small_number
from models.records.samples import Sample, Spectrum

_YES, _NO = ("true", "yes", "y", "t", "1", "1.0"), ("", "false", "no", "n", "f", "0", "0.0")


def check_encoding(columns: Mapping[str, str]) -> None:
    """Different names can decode to the same replacement characters, and would then be merged."""
    for name in ("subject", "label", "test", "file"):
        text = columns.get(name, "")
        if not text.isascii() and re.search("[\ufffd\ud800-\udfff]", text):
            raise InputError(
                f"the {name} {text!r} is not UTF-8; save the table as UTF-8 (in Excel, CSV UTF-8 or xlsx)",
                "encoding",
            )


def with_columns(sample: Sample, columns: Mapping[str, str]) -> Sample:
    """With the fields that these columns set. A mark is only ever added, so none is lost."""
    check_encoding(columns)
    marks: dict[str, bool | float] = {}
    for name in ("simulated", "saturated") if isinstance(sample, Spectrum) else ("simulated",):
        cell = columns.get(name, "").lower()
        if cell in _YES:
            marks[name] = True
        elif cell not in _NO:
            raise InputError(f"`{name}` must be true or false, not {columns[name]!r}")
    if not isinstance(sample, Spectrum) and (flow := read_flow(columns.get("flow", ""))) is not None:
        marks["flow_l_min"] = flow
    return replace(sample, **marks) if marks else sample  # type: ignore[arg-type]


def read_flow(cell: str) -> float | None:
    """In litres a minute; None if the cell is blank."""
    if is_missing(cell) and "inf" not in cell.lower():
        return None
    flow = small_number(cell.lower().removesuffix("l/min"))
    if flow is None or not math.isfinite(flow):
        raise InputError(f"`flow` must be a number of litres a minute, not {cell!r}")
    return flow
