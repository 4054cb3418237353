"""What a photo of an unused filter says about the lamp and lens."""

from dataclasses import dataclass

import numpy as np

from device.acquire.flat_field import MIN_LIGHT, terms
from device.quality.runs import Failure
from models.assays.filter.holder import as_bytes, register
from models.assays.filter.refusal import Refusal
from models.records.samples import Photo

_PAPER_LEVELS = (100, 245)  # of 255
_MAX_CLIPPED = 0.005
_MAX_DARK = 0.005  # the share of the paper that may be clearly darker than its surroundings


@dataclass(frozen=True)
class Blank:
    surface: list[float]  # for `flat_field.flatten`
    paper: float  # the grey level where the filter is brightest
    evenness: float  # its dimmest part, as a fraction of that


def read_blank(photo: Photo) -> Blank:
    """Raises Failure unless this is a sharp, well-lit, unused filter in the holder."""
    pixels = as_bytes(photo.pixels)
    try:
        _, disc = register(pixels, cropped=False)
    except Refusal as refusal:
        raise Failure(refusal.rejection.code) from refusal
    # Points spread evenly over the paper, short of its rim.
    x, y = disc.at(0.95 * np.sqrt(np.linspace(0.001, 1, 100)), np.linspace(0, 2 * np.pi, 200)).reshape(2, -1)
    levels = pixels[y.astype(int), x.astype(int)].astype(np.float64)
    design = terms(x / pixels.shape[1], y / pixels.shape[0])
    surface = np.linalg.lstsq(design, levels)[0]
    light = design @ surface
    paper, evenness = float(light.max()), float(light.min() / light.max())
    if paper > _PAPER_LEVELS[1] or (levels == 255).mean() > _MAX_CLIPPED:
        raise Failure("too_bright")
    if (levels < 0.8 * light).mean() > _MAX_DARK:
        raise Failure("not_blank")
    if paper < _PAPER_LEVELS[0]:
        raise Failure("too_dark")
    if evenness < MIN_LIGHT:
        raise Failure("too_uneven")
    return Blank((surface / paper).tolist(), round(paper, 1), evenness)
