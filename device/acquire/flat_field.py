"""The evenness of lamp and lens, as a quadratic surface over the frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.records.samples import Floats

MIN_LIGHT = 0.5  # of the brightest part; a dimmer part would only have its noise amplified
_BAND_ROWS = 16  # at a time, since a whole photo in floating point takes four times its memory


def terms(x: Floats, y: Floats) -> Floats:
    """The surface's terms, for positions given as fractions of the frame's width and height."""
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def flatten(pixels: NDArray[Any], surface: Sequence[float]) -> NDArray[np.uint8]:
    """Divides by the light, which is 1 where the filter is brightest. Clipped pixels stay clipped."""
    height, width = pixels.shape
    x = (np.arange(width, dtype=np.float32) + 0.5) / width
    down = (np.arange(height, dtype=np.float32)[:, None] + 0.5) / height
    one, by_x, by_y, by_xx, by_xy, by_yy = surface
    flat = np.empty(pixels.shape, np.uint8)
    for top in range(0, height, _BAND_ROWS):
        rows = slice(top, top + _BAND_ROWS)
        y = down[rows]
        light = (by_xy * y + by_x) * x + by_xx * x * x + (one + (by_y + by_yy * y) * y)
        flat[rows] = np.minimum(np.rint(pixels[rows] / np.clip(light, MIN_LIGHT, 1.0)), 255)
    return flat
