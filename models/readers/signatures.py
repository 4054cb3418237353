"""Telling a file's format from its first bytes, since names mislead."""

import re

PHOTO_KINDS = ("Jpeg", "Png", "Tiff")  # as Pillow's plugins spell them
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")
HEAD_BYTES = 4096

_SIGNATURES = {
    "Jpeg": rb"\xff\xd8\xff",
    "Png": rb"\x89PNG",
    "Tiff": rb"II[*+]\0|MM\0[*+]",
}


def kind_of(head: bytes) -> str:
    return next((kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, head)), "text")
