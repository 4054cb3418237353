"""JPEG, PNG and TIFF files as upright grey photos."""

import io
import json
import warnings
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps

from models.errors import InputError
from models.io.readers.limits import MAX_PIXELS, parsing
from models.io.readers.signatures import PHOTO_FORMATS, Format, format_of
from models.records.samples import Photo

MARKS_KEY = "breathprint"  # the PNG text chunk that holds what pixels cannot
MARKS_FORMAT = 1

# Pillow warns of odd metadata in photos that it decodes correctly.
warnings.filterwarnings("ignore", module=r"PIL\.")


def decode_photo(data: bytes) -> Photo:
    kind = format_of(data)
    if kind not in PHOTO_FORMATS:
        raise InputError("it is not a JPEG, PNG or TIFF photo", "wrong_kind")
    # Image.open would import every plugin, and apply a pixel limit of its own.
    image_file = resolve_name("PIL.{0}ImagePlugin:{0}ImageFile".format(kind.name.title()))
    with parsing("photo"):
        image = image_file(io.BytesIO(data))
        _check_size(image)
        pixels = _jpeg_pixels(image) if kind is Format.JPEG else _grey_pixels(image)
        marks = json.loads(image.info.get(MARKS_KEY, "{}"))
        if marks.get("format", MARKS_FORMAT) > MARKS_FORMAT:
            raise InputError("a newer Breathprint wrote it; upgrade to read it", "newer_format")
        flow = marks.get("flow_l_min")
        return Photo(pixels, None if flow is None else float(flow), bool(marks.get("simulated")))


def _check_size(image: ImageFile.ImageFile) -> None:
    size = width, height = image.size
    if width * height > MAX_PIXELS:
        raise InputError(
            f"the photo has {width}×{height} pixels, over the limit of {MAX_PIXELS // 10**6} million",
            "too_large",
        )
    if getattr(image, "is_animated", False):
        image.seek(1)
        if image.size == size:  # a smaller page is a thumbnail
            raise InputError("it holds several pictures; save each as a file of its own", "ambiguous")
        image.seek(0)


def _jpeg_pixels(image: Image.Image) -> NDArray[np.uint8] | NDArray[np.uint16]:
    image.draft("L", image.size)  # a JPEG stores its grey, so the colour need not be decoded
    if image.mode != "L" or image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        return _grey_pixels(image)
    # Decoded in place, since copying a large photo out of Pillow can take as long as decoding it.
    pixels = np.zeros((image.height, image.width), np.uint8)
    image.im = Image.fromarray(pixels).im
    image.load()
    return pixels


def _grey_pixels(image: Image.Image) -> NDArray[np.uint8] | NDArray[np.uint16]:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        with np.errstate(invalid="ignore"):
            pixels = values.astype(np.uint16, copy=False)
        if pixels is not values and not np.array_equal(pixels, values):
            raise InputError(
                "its pixels do not fit 16 bits; save it as an 8- or 16-bit picture", "wrong_kind"
            )
        return pixels
    if image.has_transparency_data:
        # Transparent pixels hold any colour at all, so they become the holder's dark ground.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "L" else image.convert("L"))
