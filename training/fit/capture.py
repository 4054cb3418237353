"""How a cohort's samples were captured, from the columns that `export` and `fleet cohort` write."""

import math
import re
from dataclasses import replace
from statistics import median_low

from models.analysis.capture import INSTRUMENT_COLUMN, SETTING_COLUMNS, SPOTS_COLUMN
from models.analysis.manifest import CaptureSettings, TrainOptions
from models.errors import InputError
from models.io.readers.numbers import small_number
from models.records.identity import fold
from training.data.cohort import Cohort, is_blank
from training.data.merge import COHORT_COLUMN

_OFTEN_OVER_1000 = ("integration_ms", "exposure_us")


def capture_settings(known: CaptureSettings, cohort: Cohort, options: TrainOptions) -> CaptureSettings:
    """`known` with the commonest set of settings. Of several cohorts the last counts, since it is the local one."""
    blank = [""] * len(cohort.entries)
    names = cohort.metadata[COHORT_COLUMN] if cohort.merged else blank
    local = [at for at, name in enumerate(names) if name == names[-1]]
    columns = {name: cohort.metadata.get(name, blank) for name in SETTING_COLUMNS}
    alike: dict[str, list[dict[str, float]]] = {}
    for at in local:
        read = {name: _setting(name, cells[at], cohort.entries[at].source) for name, cells in columns.items()}
        if values := {name: value for name, value in read.items() if value}:
            # Settings are read back from the instrument, so they vary a little, and the power most.
            key = " ".join(f"{name} {value:.2g}" for name, value in values.items() if name != "laser_mw")
            alike.setdefault(key, []).append(values)
    commonest = max(alike.values(), key=len, default=[])
    laser_nm, laser_mw, integration_ms, exposure_us, gain = (
        median_low(given) if (given := [values[name] for values in commonest if name in values]) else None
        for name in SETTING_COLUMNS
    )
    separate = options.separate_spots
    if separate is None:
        # Repeats at one spot vary less from each other, so they would not earn thresholds set on separate spots.
        cells = cohort.metadata.get(SPOTS_COLUMN, blank)
        separate = bool(options.acquisitions) or any(fold(cell) not in ("no", "false", "0") for cell in cells)
    return replace(
        known,
        separate_spots=separate and (known.acquisitions or 1) > 1,
        instruments=tuple(
            sorted({cell for cell in cohort.metadata.get(INSTRUMENT_COLUMN, ()) if not is_blank(cell)})
        ),
        laser_nm=laser_nm,
        laser_mw=laser_mw,
        integration_ms=integration_ms,
        exposure_us=round(exposure_us) if exposure_us else None,
        gain=gain,
    )


def _setting(name: str, cell: str, source: str) -> float | None:
    """Raises InputError, since a device would not check a setting that was silently dropped."""
    text = fold(cell).removesuffix(name.rpartition("_")[2]).strip()  # its unit, as in "785 nm"
    may_be_thousands = name in _OFTEN_OVER_1000 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text)
    if (value := small_number(text)) is not None and not may_be_thousands:
        return value if 0 < value < math.inf else None
    if is_blank(cell) or name == "gain":  # a researcher's own `gain` column may say "high"
        return None
    raise InputError(f"{source}: {name} is {cell!r:.40}; write one plain number there, or leave it blank")
