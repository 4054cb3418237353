"""What each training filter would have looked like with twice the dose, or in a worse photo.

These show the trainer which changes in the features say nothing of the lung, whatever the deposit is like.
"""

import zlib

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter

from models.assays.filter.checks import measure_for_screening
from models.assays.filter.deposit import BANDS, WHITE, Deposit, measure_deposit, relight
from models.assays.filter.features import pattern_row
from models.assays.filter.holder import SIDE, Bytes
from models.assays.filter.recipe import FilterRecipe

_SHIFT_PX = 8  # more than a speck, and little beside a tile
_MAX_BLUR_PX = 1.0
_MAX_WAVE = 0.15


class TrainingRecipe(FilterRecipe):
    """Extracts the same features, and keeps those of the variants beside them. It is saved as its parent."""

    def measure(self, picture: Bytes, deposit: Deposit) -> dict[str, ArrayLike]:
        rng = np.random.default_rng(zlib.crc32(picture.data))
        doubled_picture = _double_dose(deposit, rng)
        doubled = measure_deposit(doubled_picture)
        heavier = measure_for_screening(doubled_picture, doubled)
        measures = super().measure(picture, deposit)
        measures |= {"doubled_patches": heavier["patches"], "doubled_dose": heavier["dose"]}
        if self.features == "pattern":
            worse = measure_deposit(_worse_photo(picture, rng))
            measures["variant_rows"] = np.stack([pattern_row(doubled), pattern_row(worse)], dtype=np.float32)
        return measures


def _double_dose(deposit: Deposit, rng: np.random.Generator) -> Bytes:
    """The deposit laid on itself, a little to one side."""
    angle = rng.uniform(0, 2 * np.pi)
    shift = round(_SHIFT_PX * np.cos(angle)), round(_SHIFT_PX * np.sin(angle))
    flat = deposit.flat
    both = np.multiply(flat, np.roll(flat, shift, (0, 1)), dtype=np.uint16)
    both += WHITE // 2
    both //= WHITE
    doubled = both.clip(0, 255, out=both).astype(np.uint8)
    if deposit.speckled:  # specks may be opaque, and then a pile is no darker than one
        np.maximum(doubled, flat.clip(0, round(WHITE * (1 - deposit.contrast))), out=doubled)
    return np.asarray(doubled)


def _worse_photo(picture: Bytes, rng: np.random.Generator) -> Bytes:
    """Slightly out of focus, under light that no quadratic fits."""
    blur = ImageFilter.GaussianBlur(rng.uniform(0, _MAX_BLUR_PX))
    soft = np.asarray(Image.fromarray(picture).filter(blur))
    (angle, phase), pace = rng.uniform(0, 2 * np.pi, 2), rng.uniform(1, 2.5)
    along = np.linspace(-pace, pace, SIDE, dtype=np.float32)
    down = along[:: SIDE // BANDS, None]
    light = 1 + _MAX_WAVE * np.sin(along * float(np.cos(angle)) + down * float(np.sin(angle)) + float(phase))
    return relight(soft, light)
