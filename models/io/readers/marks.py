"""The cohort columns that say something about a sample, and how its names are compared."""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from models.errors import InputError
from models.io.readers.numbers import is_missing, small_number
from models.records.identity import fold
from models.records.samples import Sample, Spectrum

Marks = Mapping[str, bool | float]

_YES, _NO = ("true", "yes", "y", "t", "1", "1.0"), ("", "false", "no", "n", "f", "0", "0.0")


def respell(names: Sequence[str]) -> list[str]:
    """Each name in the commonest spelling of those that differ only in case or spaces."""
    counts = Counter(names)
    chosen: dict[str, str] = {}
    # Ties go by the spelling itself, so that the order of rows does not matter.
    for name in sorted(counts, key=lambda name: (counts[name], name)):
        chosen[fold(name)] = " ".join(unicodedata.normalize("NFC", name).split())
    spellings = {name: chosen[fold(name)] for name in counts}
    return [spellings[name] for name in names]


def check_encoding(columns: Mapping[str, str]) -> None:
    """Different names can decode to the same replacement characters, and would then be merged."""
    for name in ("subject", "label", "test", "file"):
        text = columns.get(name, "")
        if not text.isascii() and any(
            letter == "\ufffd" or "\ud800" <= letter <= "\udfff" for letter in text
        ):
            raise InputError(
                f"the {name} {text!r} is not UTF-8; save the table as UTF-8 (in Excel, CSV UTF-8 or xlsx)",
                "encoding",
            )


def read_marks(columns: Mapping[str, str], assay: str) -> Marks:
    """The sample's fields that these columns set. A mark is only ever added, so none is lost."""
    marks: dict[str, bool | float] = {}
    for name in ("simulated", "saturated") if assay == Spectrum.assay else ("simulated",):
        cell = columns.get(name, "").lower()
        if cell in _YES:
            marks[name] = True
        elif cell not in _NO:
            raise InputError(f"`{name}` must be true or false, not {columns[name]!r}")
    cell = "" if assay == Spectrum.assay else columns.get("flow", "")
    if cell and (not is_missing(cell) or "inf" in cell.lower()):
        flow = small_number(cell.lower().removesuffix("l/min"))
        if flow is None or not math.isfinite(flow):
            raise InputError(f"`flow` must be a number of litres a minute, not {cell!r}")
        marks["flow_l_min"] = flow
    return marks


def marked(sample: Sample, marks: Marks) -> Sample:
    return replace(sample, **marks) if marks else sample  # type: ignore[arg-type]
