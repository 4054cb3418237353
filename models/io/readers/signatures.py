"""Telling a file's format from its first bytes, since names mislead."""

import re

from models.errors import InputError

PHOTO_KINDS = ("Jpeg", "Png", "Tiff")  # as Pillow's plugins spell them
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")
HEAD_BYTES = 4096

_BINARY = {
    "Jpeg": (b"\xff\xd8\xff",),
    "Png": (b"\x89PNG",),
    "Tiff": (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+"),
    "wdf": (b"WDF1",),
    "xlsx": (b"PK\3\4",),
}
_REFUSED = {
    (b"\xff\xfe", b"\xfe\xff"): "it is UTF-16 text; save it as UTF-8 (in Excel, as CSV UTF-8 or xlsx)",
    (b"\xd0\xcf\x11\xe0",): "it is an .xls, .wxd or other compound file; save it as xlsx, CSV or text",
    (b"{", b"<", b"%PDF"): "it is JSON, XML, HTML or PDF, not a table",
    (b"\x1f\x8b",): "it is compressed with gzip; unpack it first",
}


def kind_of(head: bytes, suffix: str = "") -> str:
    """One of PHOTO_KINDS, "wdf", "xlsx", "spc", "jcamp" or "text". Raises InputError for anything else."""
    for kind, starts in _BINARY.items():
        if head.startswith(starts):
            return kind
    # SPC has no signature but a version byte.
    if suffix.lower() == ".spc" and head[1:2] in (b"K", b"L", b"M") and b"\0" in head:
        return "spc"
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
    return "jcamp" if is_jcamp else "text"
