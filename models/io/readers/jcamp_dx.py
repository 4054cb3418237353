"""JCAMP-DX files."""

import io
import re
from collections.abc import Mapping
from contextlib import redirect_stdout

import jcamp
import numpy as np

from models.errors import InputError
from models.io.readers.limits import MAX_ROWS, check_limit, parsing
from models.io.readers.numbers import small_number
from models.io.readers.traces import Traces, measured_points
from models.io.readers.vocabulary import other_technique, read_facts, unit_of

_LONGEST_LINE = 4000  # the standard allows 80
_MISSING = 1e30  # the library cannot read the standard's ?, so this stands in for it


def read_jcamp(data: bytes) -> list[Traces]:
    text = re.sub(r"\$\$.*", "", "\n".join(data.decode("utf-8-sig", "replace").splitlines()))
    # The library allocates what the header announces.
    announced = (small_number(value) or 0 for value in re.findall(r"(?im)^##\s*NPOINTS\s*=(.*)", text))
    check_limit(int(min(sum(map(abs, announced)), 1e18)), MAX_ROWS, "points")
    if re.search(r"(?im)^##FIRSTX *= *-?\d+,\d", text):  # Ocean writes its pairs with decimal commas
        text = re.sub(r"(?m)^(-?\d+),(\d+), +(-?\d+),(\d+)", r"\1.\2, \3.\4", text)
    text = re.sub(r"(?m)^[-+ \d].*\?.*", lambda line: line[0].replace("?", f" {_MISSING:.0f} "), text)
    lines = text.split("\n")
    check_limit(max(map(len, lines)), _LONGEST_LINE, "characters in a line")
    if not text.rpartition("##")[2].upper().startswith("END"):
        raise InputError("the JCAMP-DX file is cut short: it has no ##END", "damaged")
    with parsing("JCAMP-DX file"):
        with redirect_stdout(io.StringIO()) as complaints:  # the library prints the checks that fail
            parsed = jcamp.read(lines)
        if "Y-Check" in complaints.getvalue():
            raise ValueError("a line's check value is wrong")
        blocks = [block for block in parsed.get("children", [parsed]) if _is_spectrum(block)]
        traces = [_traces(block) for block in blocks]
    if not traces:
        raise InputError("the JCAMP-DX file has no ##XYDATA or ##XYPOINTS spectrum", "wrong_kind")
    return traces


def _is_spectrum(block: Mapping[str, object]) -> bool:
    # Ocean saves the dark and reference spectra beside the sample's.
    is_blank = re.search(r"(?i)(dark|reference) spectrum", str(block.get("sample description")))
    return ("xydata" in block or "xypoints" in block) and not is_blank


def _traces(block: Mapping[str, object]) -> Traces:
    x, y = np.asarray(block["x"]), np.asarray(block["y"])
    if not len(x) == len(y) == block.get("npoints", len(x)):
        raise ValueError(f"it announces {block.get('npoints', len(x))} points and holds {len(y)}")
    data_type, x_units = str(block.get("data type") or block.get("datatype")), str(block.get("xunits", ""))
    settings = [f"{key}={value}" for key, value in block.items() if isinstance(value, str | int | float)]
    y = np.where(np.isclose(y, _MISSING * (small_number(str(block.get("yfactor"))) or 1)), np.nan, y)[None]
    keep = measured_points(y, bridge=True)
    return Traces(
        x[keep],
        y[:, keep],
        unit_of(x_units) or x_units or None,
        read_facts(settings, 0, 0).laser_nm,
        other_technique(f"{data_type}, {block.get('yunits', '')}".strip(", ")),
    )
