"""Telling deposit from paper and light in a registered picture.

Nothing is assumed of the deposit but that it is darker than the paper. It may be separate specks or
a continuous stain, so its amount is measured both ways: `grain` suits specks, and `tone` a stain.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from PIL import Image

from models.assays.filter.holder import SIDE, Bytes
from models.assays.filter.surface import resting_surface
from models.records.samples import Bools, Floats

CELL = 16  # pixels
CELLS = SIDE // CELL
BANDS = SIDE // 4  # the light barely changes over four rows
_BANDS_IN_CACHE = 24  # as many as a processor's cache holds in floating point
USED_RADIUS = 0.97  # the rim itself is left out
_ANY_SPECKS, _MANY_SPECKS = 5e-4, 3e-3  # shares of the disc
_MOTTLE = 0.05  # the mean veil that uneven paper and light may show

WHITE = 200  # clean paper in the flattened picture, with room above for noise


@dataclass(frozen=True, eq=False)
class Deposit:
    flat: Bytes  # (SIDE, SIDE): the picture under even light
    mask: Bools
    log_light: Floats  # (CELLS, CELLS): of the grey level that clean paper would have
    # The maps are (CELLS, CELLS) optical depths, and 0 outside `whole_cells()`.
    grain: Floats  # of what stands out from the paper around it, corrected for specks that overlap
    tone: Floats  # of the cell's mean
    veil: Floats  # of the cell's brightest part: 0 wherever paper shows between specks
    specks: float  # share of the disc that is clearly darker than its own cell
    contrast: float  # darkness of the darkest deposit, from 0 to 1
    sharpness: float  # steps between neighbouring pixels, against steps four times as long
    paper: float  # grey level
    clipped: float  # share of the cells whose paper is at full scale
    dimensions: dict[int, Floats] = field(default_factory=dict)  # by grid, once they have been counted

    @property
    def speckled(self) -> bool:
        """Whether most of the deposit is specks with paper showing between them."""
        veil, tone = (float(depths[whole_cells()].mean()) for depths in (self.veil, self.tone))
        return self.specks >= _ANY_SPECKS and veil < max(0.6 * tone, _MOTTLE)


@dataclass(frozen=True, eq=False)
class _Paper:
    """What the brightest pixels of each of the `whole_cells()` tell."""

    log_brightest: Floats  # the paper's grey level, if any shows
    log_broad: Floats  # the same, if a third of the cell shows it
    is_open: Bools  # most of the cell is of one level
    noise: float  # relative standard deviation
    specks: float
    clipped: float


@cache
def whole_cells() -> Bools:
    return np.asarray(_cell_sums(used_pixels()) == CELL * CELL)


def measure_deposit(picture: Bytes) -> Deposit:
    inside = whole_cells()
    paper = _read_paper(picture)
    noise = paper.noise
    log_light = local_light = resting_surface(paper.log_brightest, inside, 2, CELLS)
    veil = _as_map(log_light[inside] - paper.log_broad)
    tone = _as_map(log_light[inside] - np.log(_cell_sums(picture)[inside] / CELL**2 + 0.5))
    if paper.specks >= _MANY_SPECKS:
        # Between specks the paper itself shows, and tells of light that no smooth surface follows.
        open_cells = _as_map(paper.is_open)
        shade = _as_map(log_light[inside] - paper.log_brightest)
        local_light = log_light - _smooth(shade * open_cells) / (_smooth(open_cells) + 0.02)

    flat = _flatten(picture, local_light)
    darkness = 1 - np.arange(256) / WHITE
    contrast = _contrast(flat, floor=max(4 * noise, 0.02))
    # A ramp, not a step, so that a speck counts about the same however the pixels cut it.
    foot = max(2.5 * noise, 0.1 * contrast)
    cover = np.clip(darkness / contrast, 0, 1) * np.clip(2 * darkness / foot - 1.5, 0, 1)
    covers = bytearray(flat).translate(np.rint(255 * cover).astype(np.uint8).data)  # quicker than indexing
    covered = _cell_sums(np.frombuffer(covers, np.uint8)) / (255 * CELL**2)
    threshold = round(WHITE * (1 - max(4 * noise, 0.4 * contrast)))
    return Deposit(
        flat=flat,
        mask=(flat < threshold) & used_pixels(),
        log_light=log_light,
        grain=_as_map(-np.log1p(-0.97 * covered[inside])),
        tone=tone,
        veil=veil,
        specks=paper.specks,
        contrast=contrast,
        sharpness=_sharpness(picture),
        paper=float(np.exp(np.median(log_light[inside]))),
        clipped=paper.clipped,
    )


def relight(picture: Bytes, gain: Floats) -> Bytes:
    """The picture times a `gain` of (BANDS, SIDE)."""
    bands = picture.reshape(BANDS, -1, SIDE).copy()
    for start in range(0, BANDS, _BANDS_IN_CACHE):
        part = slice(start, start + _BANDS_IN_CACHE)
        levels = bands[part].astype(np.float32)
        levels *= gain[part, None]
        levels += 0.5
        bands[part] = levels.clip(0, 255, out=levels)
    return bands.reshape(SIDE, SIDE)


def _read_paper(picture: Bytes) -> _Paper:
    inside = whole_cells()
    quarter = picture[::2, ::2].reshape(CELLS, CELL // 2, CELLS, CELL // 2).swapaxes(1, 2)
    # The light decides which pixels are deposit, so it is found in float64, on which processors agree.
    ranked = np.sort(quarter[inside].reshape(inside.sum(), -1).astype(np.int32)) + 0.5
    # Of 64 samples of clean paper, these ranks lie 0.78 and 1.74 standard deviations above the mean.
    upper, top = ranked[:, 44:56].mean(axis=1), ranked[:, 58:].mean(axis=1)
    # Deposit widens the gap between them, so the noise is judged by the narrowest gaps.
    unclipped = ranked[:, -1] < 255
    gaps = (top / upper - 1)[unclipped if unclipped.mean() > 0.05 else slice(None)]
    noise = min(float(np.quantile(gaps, 0.05)) / 0.65, 0.08)
    broad = upper * (1 - 0.78 * noise)
    return _Paper(
        log_brightest=np.log(np.maximum(top * (1 - 1.74 * noise), broad * ~unclipped)),
        log_broad=np.log(broad),
        is_open=ranked[:, 28] > upper * (1 - max(2 * noise, 0.03)),
        noise=noise,
        specks=np.count_nonzero(ranked < (upper * (1 - max(7 * noise, 0.12)))[:, None]) / ranked.size,
        clipped=float((ranked[:, 48] > 254).mean()),
    )


def _flatten(picture: Bytes, log_light: Floats) -> Bytes:
    gain = Image.fromarray((WHITE * np.exp(-log_light)).astype(np.float32))
    return relight(picture, np.asarray(gain.resize((SIDE, BANDS), Image.Resampling.BILINEAR)))


def _contrast(flat: Bytes, floor: float) -> float:
    """The mean darkness of the darkest twentieth of whatever is darker than `floor`."""
    limit = int(WHITE * (1 - floor))
    counts = Image.fromarray(flat).histogram(Image.fromarray(used_pixels().view(np.uint8)))
    below = np.cumsum(counts[:limit])
    darkest = np.diff(np.minimum(below, below[-1] / 20), prepend=0)
    return float(1 - np.average(np.arange(limit), weights=darkest) / WHITE) if below[-1] else floor


def _sharpness(picture: Bytes) -> float:
    middle = picture[SIDE // 6 : -SIDE // 6 : 8, SIDE // 6 : -SIDE // 6].astype(np.float32)
    short, long = (float(np.square(middle[:, step:] - middle[:, :-step]).mean()) for step in (1, 4))
    return float(np.sqrt(short / (long + 1e-6)))


def _smooth(cells: Floats) -> Floats:
    kernel = np.exp(-0.5 * (np.subtract.outer(np.arange(CELLS), np.arange(CELLS)) / 1.5) ** 2)
    return np.asarray(kernel @ cells @ kernel / kernel[CELLS // 2].sum() ** 2)


def _as_map(values: Floats | Bools) -> Floats:
    cells = np.zeros((CELLS, CELLS), np.float32)
    cells[whole_cells()] = values
    return cells


def _cell_sums(pixels: Bytes | Bools) -> Floats:
    rows = pixels.reshape(CELLS, CELL, SIDE).sum(axis=1, dtype=np.uint16)
    return np.asarray(rows.reshape(CELLS, CELLS, CELL).astype(np.float32) @ np.ones(CELL, np.float32))


@cache
def used_pixels() -> Bools:
    squares = ((np.arange(SIDE, dtype=np.float32) + 0.5) * (2 / SIDE) - 1) ** 2
    return np.asarray(squares[:, None] < USED_RADIUS**2 - squares)
