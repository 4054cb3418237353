"""What one test measures, before any processing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from models.records.assay import Assay as Assay

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The acquisitions of one test, on one strictly ascending axis."""

    assay: ClassVar[Assay] = "spectrum"
    shift_cm1: Floats  # (points,); the rows of one table share one array
    counts: Floats  # (acquisitions, points); may hold NaN, which makes the sample invalid
    saturated: bool = False  # the instrument itself reported clipping
    simulated: bool = False


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo of a mouth filter."""

    assay: ClassVar[Assay] = "filter"
    pixels: NDArray[np.uint8] | NDArray[np.uint16]  # (height, width), grey
    flow_l_min: float | None = None
    simulated: bool = False


@dataclass(frozen=True, eq=False)
class TileDimensions:
    """Box-counting dimensions of a filter's tiles, measured by some other program."""

    assay: ClassVar[Assay] = "filter"
    dimensions: Floats  # (36,) row by row, or (32,) without the corners
    flow_l_min: float | None = None
    simulated: bool = False


Sample = Spectrum | Photo | TileDimensions


@dataclass(frozen=True, eq=False)
class Entry:
    """One test found in a user's file. Loading is put off so that a cohort's photos are never all in memory."""

    source: str  # the file, with the row or spectrum number if it holds several
    assay: Assay
    load: Callable[[], Sample]  # picklable; raises InputError
    columns: Mapping[str, str] = field(default_factory=dict)  # subject, label and metadata; lower-case keys
    origin: str = ""  # the row of a table, or the file in a folder, that it came from
