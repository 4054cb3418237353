"""Telling a file's format from its first bytes, since names mislead."""

import re
from enum import Enum

from models.errors import InputError

HEAD_BYTES = 4096


class Format(Enum):
    """Each value matches the start of such a file. They are tried in this order."""

    JPEG = rb"\xff\xd8\xff"
    PNG = rb"\x89PNG"
    TIFF = rb"II[*+]\0|MM\0[*+]"
    WDF = rb"WDF1"
    OPUS = rb"\n\n\xfe\xfe"
    XLSX = rb"PK\x03\x04"
    # RRUFF's plain tables have ## headers too, but never these.
    JCAMP = rb"(?i)([^\0]*\n)?##(JCAMP.?DX|XY ?DATA|XY ?POINTS) *=[^\0]*\Z"
    TEXT = rb"[^\0]*\Z"
    SPC = rb"(?s).[KLM].*\0"  # no signature but a version byte, so it needs its suffix too


PHOTO_FORMATS = (Format.JPEG, Format.PNG, Format.TIFF)
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")

_LOAD_IT = "export it as CSV, or load it in Python and call training.api.make_cohort"
_EXPORT_IT = "export it as text or SPC from the instrument's program"
# Each pattern is matched against the suffix, a space, and the first bytes.
_REFUSED = {
    rb"\S* (\xff\xfe|\xfe\xff)": "UTF-16 text; save it as UTF-8 (in Excel, as CSV UTF-8 or xlsx)",
    rb"\S* \xd0\xcf\x11\xe0": "an .xls, .wxd or other compound file; save it as xlsx, CSV or text",
    rb"\S* PK.{28}mimetype": "an OpenDocument file; save it as xlsx or CSV",
    rb"\S* MATLAB \d|\.mat .*\0": f"a MATLAB file; {_LOAD_IT}",
    rb"\S* (\x93NUMPY|PK.{28}[^\0]{1,99}\.npy)": f"a numpy file; {_LOAD_IT}",
    rb"\S* RD[ABX][23]\n|\.(rdata|rda|rds) ": f"an R data file; {_LOAD_IT}",
    rb"\S* \x80[\2-\5]": f"a Python pickle, which can run code when it is opened; if you trust it, {_LOAD_IT}",
    rb"\S* (\x89HDF|PAR1.*\0)": f"an HDF5 or Parquet file; {_LOAD_IT}",
    rb"\S* Andor Technology": f"an Andor SIF file; {_EXPORT_IT}",
    rb"\S* (LabSpec\d|NGSNextGen).*\0": f"a Horiba LabSpec file; {_EXPORT_IT}",
    rb"\.spe .*\0": f"a Princeton Instruments SPE file; {_EXPORT_IT}",
    rb"\S* WIT_PR": f"a WITec project; {_EXPORT_IT}",
    rb"\S* Spectral (Data|Exte) File": f"a Thermo OMNIC file; {_EXPORT_IT}",
    rb"\S* .{4}ftyp(hei|hev|m[is]f1|avi)": "a HEIC or AVIF photo; save it as JPEG or PNG",
    rb"\S* (RIFF.{4}WEBP|GIF8[79]a|BM.{4}\0{4})": "a WebP, GIF or BMP picture; save it as JPEG or PNG",
    rb"\S* (\{|<|%PDF)": "JSON, XML, HTML or PDF, not a table",
    rb"\S* (\x1f\x8b|\xfd7zXZ|BZh\d1AY|7z\xbc|Rar!)": "compressed (gzip, xz, bzip2, 7z or RAR); unpack it first",
}


def format_of(head: bytes, suffix: str = "") -> Format:
    """Raises InputError for a format that is not read."""
    if suffix.lower() == ".spc" and re.match(Format.SPC.value, head):
        return Format.SPC
    known = "".join(suffix.lower().split()).encode(errors="replace") + b" " + head[:512]
    for pattern, what in _REFUSED.items():
        if re.match(pattern, known, re.DOTALL):
            raise InputError(f"it is {what}", "wrong_kind")
    for kind in Format:
        if kind is not Format.SPC and re.match(kind.value, head):
            return kind
    raise InputError(
        "it has NUL bytes, so is not a table, nor any photo or instrument file that Breathprint reads",
        "wrong_kind",
    )
