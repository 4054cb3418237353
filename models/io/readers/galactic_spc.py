"""Galactic (Thermo GRAMS) .spc files. The libraries for them need pandas, which the device does without."""

import struct

import numpy as np

from models.errors import InputError
from models.io.readers.limits import parsing
from models.io.readers.options import NM, PIXEL, SHIFT
from models.io.readers.traces import Traces
from models.io.readers.vocabulary import read_facts, unit_of

_HEADER = struct.Struct("<BxBbIddIBB188x30sI260x")
_SUBHEADER = struct.Struct("<xb14xI12x")
_LOG_HEADER_BYTES = 64
_FLOATS = -128  # in place of an exponent
_SHORT_INTEGERS, _SERIES, _OWN_LABELS, _AXIS_EACH, _AXIS_LISTED = 1, 4, 32, 64, 128  # the header's flags
_RAMAN_AXIS, _RAMAN_TECHNIQUE = 13, 11
_X_UNITS = {0: None, 1: SHIFT, 2: "µm", 3: NM, 13: SHIFT, 14: "eV", 16: PIXEL, 17: PIXEL, 22: PIXEL}
_OTHER_Y = {
    1: "interferogram",
    2: "absorbance",
    3: "Kubelka-Munk",
    10: "log(1/R)",
    128: "transmission",
    129: "reflectance",
}
_OTHER_TECHNIQUES = {4: "infrared", 5: "near infrared"}


def read_spc(data: bytes) -> list[Traces]:
    if data[1:2] != b"K":
        version = "old (0x4D)" if data[1:2] == b"M" else "big-endian (0x4C)"
        raise InputError(
            f"it is in the {version} Galactic SPC format; save it in the newer SPC format or as text",
            "unsupported_format",
        )
    with parsing(".spc file"):
        return _traces(data)


def _traces(data: bytes) -> list[Traces]:
    flags, kind, exponent, points, first, last, count, x_type, y_type, labels, log_at = _HEADER.unpack_from(
        data
    )
    if log_at >= len(data) or not count:
        raise ValueError("its log or its spectra are missing")
    at, axes, spectra = _HEADER.size, [], []
    if flags & _AXIS_LISTED and not flags & _AXIS_EACH:
        axes.append(np.frombuffer(data, "<f4", points, at))
        at += 4 * points
    for _ in range(count):
        own_exponent, own_points = _SUBHEADER.unpack_from(data, at)
        at += _SUBHEADER.size
        if flags & _AXIS_EACH:
            points = own_points
            axes.append(np.frombuffer(data, "<f4", points, at))
            at += 4 * points
        is_float = _FLOATS in (exponent, own_exponent)
        y = np.frombuffer(
            data, "<f4" if is_float else "<i2" if flags & _SHORT_INTEGERS else "<i4", points, at
        )
        at += y.nbytes
        power = 0 if is_float else (own_exponent if flags & _SERIES else exponent) - 8 * y.itemsize
        spectra.append(y.astype(float) * 2.0**power)
    own_label = labels.partition(b"\0")[0].decode("latin-1") if flags & _OWN_LABELS else ""
    unit = unit_of(own_label) or _X_UNITS.get(x_type, f"SPC unit {x_type}")
    is_raman = x_type == _RAMAN_AXIS or kind == _RAMAN_TECHNIQUE
    technique = None if is_raman else _OTHER_Y.get(y_type) or _OTHER_TECHNIQUES.get(kind)
    log = data[log_at + _LOG_HEADER_BYTES :].decode("latin-1").splitlines() if log_at else []
    laser_nm = read_facts(log, 0, 0).laser_nm
    blocks = [np.array(spectra)] if len(axes) < 2 else [y[None] for y in spectra]
    return [
        Traces(x.astype(float), y, unit, laser_nm, technique)
        for x, y in zip(axes or [np.linspace(first, last, points)], blocks, strict=True)
    ]
