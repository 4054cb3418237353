"""A cohort from data that is already in Python."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from models.api import make_spectra
from models.errors import InputError, naming
from models.io.readers.acquisitions import join_tests
from models.io.readers.entries import held_entry
from models.io.readers.options import ReadOptions
from models.io.readers.sample_columns import with_columns
from models.io.readers.summary_rows import without_summaries
from models.io.readers.traces import is_index
from models.records.samples import Photo, Sample
from training.data.cohort import Cohort, check_cohort
from training.data.subjects import assign_subjects


def make_cohort(
    data: ArrayLike | Sequence[Sample],
    *,
    shift_cm1: ArrayLike | None = None,
    labels: ArrayLike = "label",
    subjects: ArrayLike = "subject",
    metadata: Mapping[str, ArrayLike] | None = None,
    rows_are_subjects: bool = False,
    simulated: bool = False,
    name: str = "data",
) -> Cohort:
    """From an array of spectra, a DataFrame with a column for each Raman shift, or a list of samples.

    `labels` and `subjects` give a value for each row, in order, or name a column of the DataFrame or of
    `metadata`. Messages and reports call the cohort `name`, and count its rows from 0. Raises InputError.
    """
    with naming(name):
        given: dict[str, object] = {}
        extra = {} if metadata is None else dict(metadata)
        _check_order([data, labels, subjects, *extra.values()])
        if hasattr(data, "columns"):
            data, shift_cm1, given = _split_frame(data, shift_cm1)
        samples = _samples(data, shift_cm1)
        given |= {**extra, **({"simulated": [True] * len(samples)} if simulated else {})}
        columns = {
            str(key).strip().lower(): _texts(key, values, len(samples)) for key, values in given.items()
        }
        for role, choice in (("label", labels), ("subject", subjects)):
            if not isinstance(choice, str):
                columns[role] = _texts(f"{role}s", choice, len(samples))
            elif choice.strip().lower() in columns:
                columns[role] = columns.pop(choice.strip().lower())
            elif not (choice == "subject" and rows_are_subjects):
                has = f" (it has {', '.join(list(columns)[:12])})" if columns else ""
                other = ", or rows_are_subjects=True if each row really is another subject" * (
                    role == "subject"
                )
                raise InputError(f"it has no column {choice!r}{has}; give {role}s={other}", f"no_{role}")
    entries = []
    for at, sample in enumerate(samples):
        row, own = f"{name} row {at}", {key: cells[at] for key, cells in columns.items()}
        with naming(row):
            entries.append(held_entry(row, with_columns(sample, own), own, row))
    left_out: list[str] = []
    if (values := np.asarray(data)).ndim == 2:  # a table, which must give the same cohort as its file would
        entries = without_summaries(entries, values.astype(float), left_out.extend)
    entries, notes = assign_subjects(join_tests(entries), ReadOptions(rows_are_subjects=rows_are_subjects))
    return check_cohort(Path(name), entries, [*left_out, *notes], (), for_training=False)


def _check_order(given: list[Any]) -> None:
    """pandas matches rows by index and we by order, so the two must not disagree."""
    indexes = [item.index for item in given if hasattr(item, "iloc")]
    if any(not index.equals(indexes[0]) and set(index) == set(indexes[0]) for index in indexes):
        raise InputError(
            "the pandas objects have the same index in different orders; match them with "
            ".loc[data.index], or pass .to_numpy() to go by order",
            "ambiguous",
        )


def _split_frame(frame: Any, shift_cm1: ArrayLike | None) -> tuple[ArrayLike, ArrayLike, dict[str, object]]:
    """(the spectra, their axis, the other columns). With `shift_cm1`, names such as V1 count as numbered too."""
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.copy().reset_index()  # the copy joins the columns up, or pandas would warn
    start = "[xX]?" if shift_cm1 is None else r"\D*?"
    numbers = {key: re.fullmatch(rf"{start}(-?\d+\.?\d*)", str(key).strip()) for key in frame.columns}
    shifts = {key: float(found[1]) for key, found in numbers.items() if found}
    if len(numbers) < len(frame.columns):
        raise InputError("two of its columns have the same name", "ambiguous")
    if shift_cm1 is None and (not shifts or is_index(np.array(list(shifts.values())))):
        raise InputError("its columns are not named by Raman shift; give shift_cm1=", "wrong_kind")
    others = {key: frame[key] for key in frame.columns if key not in shifts}
    return frame[list(shifts)].to_numpy(), list(shifts.values()) if shift_cm1 is None else shift_cm1, others


def _samples(data: Any, shift_cm1: ArrayLike | None) -> Sequence[Sample]:
    if isinstance(data, list | tuple) and data and all(isinstance(item, Sample) for item in data):
        for pixels in (item.pixels for item in data if isinstance(item, Photo)):
            if pixels.ndim != 2 or pixels.dtype not in (np.uint8, np.uint16):
                raise InputError("a photo's pixels must be a (height, width) array of uint8 or uint16")
        return data
    if shift_cm1 is None:
        raise InputError("give the axis of the spectra, as shift_cm1=")
    return make_spectra(data, shift_cm1)


def _texts(name: object, values: object, count: int) -> list[str]:
    cells = np.atleast_1d(np.asarray(values, object).squeeze())
    if cells.shape != (count,):
        raise InputError(
            f"{name} needs one value for each of the {count} rows, and has the shape {cells.shape}"
        )
    return [_text(cell) for cell in cells]


def _text(cell: object) -> str:
    """As a table would hold it. MATLAB wraps each cell in an array, and stores whole numbers as floats."""
    while isinstance(cell, np.ndarray | np.generic):
        cell = cell.item() if cell.size else None
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return "" if cell is None or text in ("nan", "<NA>", "NaT") else text.strip()
