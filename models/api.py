"""Using a model from Python. See docs/python.md."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from models.analysis import model
from models.analysis.model import Model
from models.batch import Analysis, analyze_files
from models.errors import InputError
from models.io.readers.options import ReadOptions
from models.io.readers.traces import Traces, on_shift_axis, settle
from models.records.record import Record
from models.records.samples import Photo, Spectrum

__all__ = [
    "Analysis",
    "InputError",
    "Model",
    "Photo",
    "ReadOptions",
    "Record",
    "Spectrum",
    "analyze_files",
    "load_model",
    "make_spectra",
]


def load_model(path: str | Path) -> Model:
    """Opens a bundle and checks it. Raises InputError."""
    return model.load_model(Path(path))


def make_spectra(counts: ArrayLike, shift_cm1: ArrayLike) -> list[Spectrum]:
    """One test for each row of (tests, points), or of (tests, acquisitions, points). The axis may run either way."""
    try:
        given = np.asanyarray(counts), np.asarray(shift_cm1)
        if any(np.iscomplexobj(array) for array in given):
            raise ValueError("they are complex")
        values, axis = given[0].astype(float), given[1].astype(float).squeeze()
        if hasattr(values, "filled"):  # a masked array
            values = values.filled(np.nan)
        values = np.atleast_2d(np.asarray(values))
    except (TypeError, ValueError) as error:
        raise InputError(f"the spectra and their axis must be arrays of real numbers ({error})") from error
    if axis.ndim != 1 or values.ndim > 3 or values.shape[-1] != len(axis) or not values.size:
        raise InputError(
            f"the spectra have the shape {values.shape} and the axis {axis.shape}, "
            "but each row needs one value for each Raman shift; transpose them if they are in columns"
        )
    options = ReadOptions(x_unit="cm-1")
    axis, rows = on_shift_axis(settle(Traces(axis, values.reshape(-1, len(axis))), options), options)
    return [Spectrum(axis, test) for test in rows.reshape(len(values), -1, len(axis))]
