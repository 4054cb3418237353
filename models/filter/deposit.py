"""Telling deposit from paper and light in a registered picture.

Nothing is assumed of the deposit but that it is darker than the paper. It may be separate specks or
a continuous stain, so its amount is measured both ways: `grain` suits specks, and `tone` a stain.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from models.filter.holder import SIDE, Bytes
from models.samples import Bools, Floats

CELL = 16  # pixels
CELLS = SIDE // CELL
USED_RADIUS = 0.97  # the rim itself is left out
MIN_SPECKS = 5e-4  # share of the disc; fewer dark specks than this are dust

_WHITE = 200  # clean paper in the flattened picture, with room above for noise


@dataclass(frozen=True, eq=False)
class Deposit:
    mask: Bools  # (SIDE, SIDE)
    # The maps are (CELLS, CELLS) optical depths, and 0 outside `whole_cells()`.
    grain: Floats  # of what stands out from the paper around it, corrected for specks that overlap
    tone: Floats  # of the cell's mean
    veil: Floats  # of the cell's brightest part: 0 wherever paper shows between specks
    specks: float  # share of the disc that is clearly darker than its own cell
    contrast: float  # darkness of the darkest deposit, from 0 to 1
    paper: float  # grey level
    clipped: float  # share of the cells whose paper is at full scale


@cache
def whole_cells() -> Bools:
    return np.asarray(_cell_sums(_used_pixels()) == CELL * CELL)


def measure_deposit(picture: Bytes) -> Deposit:
    inside = whole_cells()
    quarter = picture[::2, ::2].reshape(CELLS, CELL // 2, CELLS, CELL // 2).swapaxes(1, 2)
    ranked = np.sort(quarter[inside].reshape(inside.sum(), -1).astype(np.float32)) + 0.5
    # Of 64 samples of clean paper, these ranks lie 0.78 and 1.74 standard deviations above the mean.
    upper, top = ranked[:, 44:56].mean(axis=1), ranked[:, 58:].mean(axis=1)
    noise = min(float(np.quantile(top / upper - 1, 0.3)) / 0.85, 0.08)
    log_paper = np.log(upper * (1 - 0.78 * noise))
    specks = float((ranked < (upper * (1 - max(5.5 * noise, 0.08)))[:, None]).mean())

    log_light = _fit_light(log_paper)
    veil = _as_map(log_light[inside] - log_paper)
    tone = _as_map(log_light[inside] - np.log(_cell_sums(picture)[inside] / CELL**2 + 0.5))
    if specks >= MIN_SPECKS:
        # Between specks the paper itself shows, and tells of light that no smooth surface follows.
        open_cells = _as_map(ranked[:, 28] > upper * (1 - max(2 * noise, 0.03)))
        log_light = log_light - _smooth(veil * open_cells) / (_smooth(open_cells) + 0.02)

    flat = _flatten(picture, log_light)
    darkness = 1 - np.arange(256) / _WHITE
    contrast = _contrast(flat, floor=max(4 * noise, 0.02))
    # A ramp, not a step, so that a speck counts about the same however the pixels cut it.
    foot = max(2.5 * noise, 0.1 * contrast)
    cover = np.clip(darkness / contrast, 0, 1) * np.clip(2 * darkness / foot - 1.5, 0, 1)
    covered = _cell_sums(np.asarray(flat.point(np.rint(255 * cover).tolist()))) / (255 * CELL**2)
    threshold = round(_WHITE * (1 - max(4 * noise, 0.4 * contrast)))
    return Deposit(
        mask=(np.asarray(flat) < threshold) & _used_pixels(),
        grain=_as_map(-np.log1p(-0.97 * covered[inside])),
        tone=tone,
        veil=veil,
        specks=specks,
        contrast=contrast,
        paper=float(np.exp(np.median(log_light[inside]))),
        clipped=float((ranked[:, 48] > 254).mean()),
    )


def _fit_light(log_paper: Floats) -> Floats:
    """(CELLS, CELLS): the quadratic surface that rests on the brightest tenth of the cells.

    Quantile regression scales with its data, so the part of a stain that it takes for light is the
    same at any dose.
    """
    y, x = (np.indices((CELLS, CELLS)) + 0.5) * (2 / CELLS) - 1
    terms = np.stack([x**0, x, y, x * x, x * y, y * y], axis=-1)
    design = terms[whole_cells()]
    weights = np.ones(len(design))
    for _ in range(20):
        weighted = design.T * weights
        fit = np.linalg.solve(weighted @ design, weighted @ log_paper)
        above = log_paper - design @ fit
        weights = np.where(above > 0, 0.9, 0.1) / np.maximum(np.abs(above), 1e-3)
    return np.asarray(terms @ fit)


def _flatten(picture: Bytes, log_light: Floats) -> Image.Image:
    gain = Image.fromarray((_WHITE * np.exp(-log_light)).astype(np.float32))
    flat = np.asarray(gain.resize((SIDE, SIDE), Image.Resampling.BILINEAR)) * picture
    flat += 0.5
    return Image.fromarray(np.minimum(flat, 255, out=flat).astype(np.uint8))


def _contrast(flat: Image.Image, floor: float) -> float:
    """The mean darkness of the darkest twentieth of whatever is darker than `floor`."""
    limit = int(_WHITE * (1 - floor))
    below = np.cumsum(flat.histogram(Image.fromarray(_used_pixels().view(np.uint8) * 255))[:limit])
    darkest = np.diff(np.minimum(below, below[-1] / 20), prepend=0)
    return float(1 - np.average(np.arange(limit), weights=darkest) / _WHITE) if below[-1] else floor


def _smooth(cells: Floats) -> Floats:
    kernel = np.exp(-0.5 * (np.subtract.outer(np.arange(CELLS), np.arange(CELLS)) / 1.5) ** 2)
    return np.asarray(kernel @ cells @ kernel / kernel[CELLS // 2].sum() ** 2)


def _as_map(values: Floats) -> Floats:
    cells = np.zeros((CELLS, CELLS), np.float32)
    cells[whole_cells()] = values
    return cells


def _cell_sums(pixels: Bytes | Bools) -> Floats:
    rows = pixels.reshape(CELLS, CELL, SIDE).sum(axis=1, dtype=np.uint16)
    return np.asarray(rows.reshape(CELLS, CELLS, CELL).sum(axis=2, dtype=np.float32))


@cache
def _used_pixels() -> Bools:
    squares = ((np.arange(SIDE, dtype=np.float32) + 0.5) * (2 / SIDE) - 1) ** 2
    return np.asarray(squares[:, None] < USED_RADIUS**2 - squares)
