"""Telling a file's format from its first bytes, since names mislead."""

import re
from enum import Enum, auto

from models.errors import InputError

HEAD_BYTES = 4096


class Format(Enum):
    JPEG = auto()
    PNG = auto()
    TIFF = auto()
    TEXT = auto()
    XLSX = auto()
    WDF = auto()
    SPC = auto()
    JCAMP = auto()


PHOTO_FORMATS = (Format.JPEG, Format.PNG, Format.TIFF)
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")

_BINARY = {
    Format.JPEG: (b"\xff\xd8\xff",),
    Format.PNG: (b"\x89PNG",),
    Format.TIFF: (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+"),
    Format.WDF: (b"WDF1",),
    Format.XLSX: (b"PK\3\4",),
}
_REFUSED = {
    (b"\xff\xfe", b"\xfe\xff"): "it is UTF-16 text; save it as UTF-8 (in Excel, as CSV UTF-8 or xlsx)",
    (b"\xd0\xcf\x11\xe0",): "it is an .xls, .wxd or other compound file; save it as xlsx, CSV or text",
    (b"{", b"<", b"%PDF"): "it is JSON, XML, HTML or PDF, not a table",
    (b"\x1f\x8b",): "it is compressed with gzip; unpack it first",
}


def format_of(head: bytes, suffix: str = "") -> Format:
    """Raises InputError for a format that is not read."""
    for kind, starts in _BINARY.items():
        if head.startswith(starts):
            return kind
    # SPC has no signature but a version byte.
    if suffix.lower() == ".spc" and head[1:2] in (b"K", b"L", b"M") and b"\0" in head:
        return Format.SPC
    for starts, reason in _REFUSED.items():
        if head.startswith(starts):
            raise InputError(reason, "wrong_kind")
    if b"\0" in head:
        raise InputError(
            "it has NUL bytes, so is not a table, nor any photo or instrument file that Breathprint reads",
            "wrong_kind",
        )
    # RRUFF's plain tables have ## headers too, but never these.
    is_jcamp = b"##" in head and re.search(rb"(?im)^##(JCAMP.?DX|XY ?DATA|XY ?POINTS) *=", head)
    return Format.JCAMP if is_jcamp else Format.TEXT
