"""Samples and explanations, laid out for the eye."""

import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from models.assays.filter.holder import as_bytes
from models.records.explanation import Explanation
from models.records.samples import Photo, Spectrum

SMALL, NARROW, WIDE = 320, 420, 900  # of a plot: a thumbnail, on a phone, and on a desktop
_MAX_TRACES = 5
_MARGIN = 12
_BAND_CM1 = 28


class Plot(NamedTuple):
    width: int
    height: int
    axis_y: int
    traces: list[str]  # SVG points
    ticks: list[tuple[float, str]]
    bands: list[tuple[float, float, str]]  # left, width, name
    counts: str  # the range of the vertical axis


class Tile(NamedTuple):
    text: str
    shade: str  # a class of the style sheet


def photo_jpeg(photo: Photo, small: bool) -> bytes:
    image = Image.fromarray(as_bytes(photo.pixels))
    image.thumbnail((320, 320) if small else (1400, 1400))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


def plot_spectrum(spectrum: Spectrum, bands_cm1: Sequence[float], width: int) -> Plot:
    """The raw acquisitions, spikes and all, since a reviewer must be able to see a bad one."""
    small = width == SMALL
    height = 130 if small else 360
    axis_y = height - (4 if small else 46)
    shift_cm1, counts = spectrum.shift_cm1, spectrum.counts[:_MAX_TRACES].astype(float)
    finite = np.isfinite(counts) & np.isfinite(shift_cm1)
    if finite.any(axis=0).sum() < 2:
        return Plot(width, height, axis_y, [], [], [], "no data")
    low_cm1, high_cm1 = np.nanmin(shift_cm1), np.nanmax(shift_cm1)
    low, typical, highest = np.percentile(counts[finite], (0, 99, 100))
    high = min(highest, 2 * typical - low)  # a spike runs off the top, and does not flatten the bands

    def across(values: Any) -> Any:
        return np.interp(values, (low_cm1, high_cm1), (_MARGIN, width - _MARGIN))

    traces = []
    for row, keep in zip(counts, finite, strict=True):
        ys = np.interp(row[keep], (low, high), (axis_y - 4, 4 if small else 44))
        traces.append(" ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across(shift_cm1[keep]), ys, strict=True)))
    step = next(
        (step for step in (10, 20, 50, 100, 200, 500, 1000) if high_cm1 - low_cm1 < width / 70 * step), None
    )
    marks = range(math.ceil(low_cm1 / step) * step, int(high_cm1) + 1, step) if step and not small else ()
    edges = [
        (across(band - _BAND_CM1 / 2), across(band + _BAND_CM1 / 2), f"{band:.0f}") for band in bands_cm1
    ]
    cut = "; cut off at the top" if highest > high else ""
    return Plot(
        width,
        height,
        axis_y,
        traces,
        [(round(across(mark), 1), str(mark)) for mark in marks],
        [(round(left, 1), round(right - left, 1), name) for left, right, name in edges],
        "" if small else f"{low:,.6g} to {high:,.6g} counts{cut}",
    )


def tile_map(explanation: Explanation | None) -> list[list[Tile]]:
    """A filter's change in each tile against its reference."""
    return [[_tile(ratio) for ratio in row] for row in (explanation and explanation.ratio) or ()]


def _tile(ratio: float | None) -> Tile:
    if ratio is None:
        return Tile("", "blank")
    change = ratio - 1
    strength = sum(abs(change) >= step for step in (0.015, 0.035, 0.075))
    return Tile(
        f"{change:+.0%}" if abs(change) > 0.005 else "0%", f"{'more' if change > 0 else 'less'}{strength}"
    )
