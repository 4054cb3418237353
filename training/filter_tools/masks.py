"""The mask whose boxes `fractal` counts."""

from pathlib import Path

import numpy as np

from models.assays.filter.deposit import measure_deposit
from models.assays.filter.holder import as_bytes, register
from models.assays.filter.refusal import Refusal
from models.errors import InputError
from models.io.readers import read_entries
from models.records.codes import describe
from models.records.samples import Bools, Photo


def read_mask(path: Path) -> Bools:
    """The file's non-zero pixels. Raises InputError."""
    return np.asarray(_read_photo(path).pixels != 0)


def find_mask(path: Path, cropped: bool) -> Bools:
    """The deposit in a photo, as a model sees it. Raises InputError."""
    try:
        picture, _ = register(as_bytes(_read_photo(path).pixels), cropped)
    except Refusal as refusal:
        reason = describe(refusal.rejection.code, refusal.rejection.detail)
        hint = "" if cropped else " For a picture with no holder, give --cropped or --mask."
        raise InputError(f"{path}: {reason}{hint}", refusal.rejection.code) from refusal
    return measure_deposit(picture).mask


def _read_photo(path: Path) -> Photo:
    entries = read_entries(path)
    if len(entries) != 1 or not isinstance(photo := entries[0].load(), Photo):
        raise InputError(f"{path}: it is not one photo", "wrong_kind")
    return photo
