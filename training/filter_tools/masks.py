"""The mask whose boxes `fractal` counts."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.TiffImagePlugin import PHOTOMETRIC_INTERPRETATION

from models.assays.filter.deposit import measure_deposit
from models.assays.filter.holder import as_bytes, register
from models.assays.filter.refusal import Refusal
from models.errors import InputError, naming
from models.io.readers import read_entries
from models.records.codes import describe
from models.records.samples import Bools, Photo


def read_mask(path: Path) -> Bools:
    """The file's non-zero pixels. Raises InputError."""
    pixels = _read_photo(path).pixels
    if path.is_file():
        with Image.open(path) as image:
            if image.format == "JPEG":
                raise InputError(
                    f"{path}: JPEG turns a mask's zeros grey; make the mask again as PNG or TIFF"
                )
            if image.has_transparency_data and not pixels.any():
                raise InputError(f"{path}: nothing in it is brighter than black; draw the deposit in white")
            if _is_shown_inverted(image):
                return np.asarray(pixels != 255)
    return np.asarray(pixels != 0)


def _is_shown_inverted(image: Image.Image) -> bool:
    """ImageJ stores a mask's foreground as 255, and has it shown black: by a palette, or by a TIFF tag."""
    if image.mode == "P":
        return (image.getpalette() or [])[::3] == list(range(255, -1, -1))
    return image.mode == "L" and getattr(image, "tag_v2", {}).get(PHOTOMETRIC_INTERPRETATION) == 0


def find_mask(path: Path, cropped: bool) -> Bools:
    """The deposit in a photo, as a model sees it. Raises InputError."""
    pixels = _read_photo(path).pixels
    with naming(path):
        return deposit_mask(pixels, cropped)


def deposit_mask(pixels: NDArray[np.uint8] | NDArray[np.uint16], cropped: bool) -> Bools:
    try:
        picture, _ = register(as_bytes(pixels), cropped)
    except Refusal as refusal:
        reason = describe(refusal.rejection.code, refusal.rejection.detail)
        hint = "" if cropped else " For a picture with no holder, give --cropped or --mask."
        raise InputError(f"{reason}{hint}", refusal.rejection.code) from refusal
    return measure_deposit(picture).mask


def _read_photo(path: Path) -> Photo:
    entries = read_entries(path)
    if len(entries) != 1 or not isinstance(photo := entries[0].load(), Photo):
        raise InputError(f"{path}: it is not one photo", "wrong_kind")
    return photo
