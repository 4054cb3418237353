"""Galactic (Thermo GRAMS) .spc files."""

import io
import logging
import struct
from typing import Any

import numpy as np

from models.errors import InputError
from models.io.readers.options import NM, PIXEL, SHIFT
from models.io.readers.traces import Traces
from models.io.readers.vocabulary import read_facts, unit_of

_LOG_OFFSET_AT = 248
_LOG_HEADER_BYTES = 64
_FLOATS = -128  # in place of an exponent
_UNITS = {"XRAMANS": SHIFT, "XWAVEN": SHIFT, "XNMETR": NM, "XDIODE": PIXEL, "XCHANL": PIXEL, "XPOINT": PIXEL}
_NOT_RAMAN = {
    "YIGRAM": "interferogram",
    "YABSRB": "absorbance",
    "YKMONK": "Kubelka-Munk",
    "YLOGDR": "log(1/R)",
    "YTRANS": "transmission",
    "YREFLEC": "reflectance",
    "SPCFTIR": "infrared",
    "SPCNIR": "near infrared",
}

logging.getLogger("spc_io").setLevel(logging.ERROR)  # it warns of the log, which it is not given


def read_spc(data: bytes) -> list[Traces]:
    if data[1:2] != b"K":
        version = "old (0x4D)" if data[1:2] == b"M" else "big-endian (0x4C)"
        raise InputError(
            f"it is in the {version} Galactic SPC format; save it in the newer SPC format or as text",
            "unsupported_format",
        )
    from spc_io import SpcRaw  # slow to import

    try:
        # The library assumes that the log follows the data directly, and fails on some makers' logs.
        (log_at,) = struct.unpack_from("<I", data, _LOG_OFFSET_AT)
        if log_at >= len(data):
            raise ValueError("the log is missing")
        spc = SpcRaw.from_bytes_io(io.BytesIO(data[:_LOG_OFFSET_AT] + bytes(4) + data[_LOG_OFFSET_AT + 4 :]))
        log = data[log_at + _LOG_HEADER_BYTES :].decode("latin-1").splitlines() if log_at else []
        return _traces(spc, read_facts(log, 0, 0).laser_nm)
    except NotImplementedError as error:
        raise InputError(
            "it is an SPC series in random order; export it as text", "unsupported_format"
        ) from error
    except (IndexError, ValueError, struct.error) as error:
        raise InputError("the .spc file is damaged or cut short", "damaged") from error


def _traces(spc: Any, laser_nm: float | None) -> list[Traces]:
    header = spc.main_header
    spectra = [np.asarray(sub.yarray, float) for sub in spc.subs]
    exponent = spc.subs[0].header.subexp
    if not header.ftflgs.TMULTI and _FLOATS not in (header.fexp, exponent):
        # A lone spectrum of integers is scaled by the main header's exponent; the library takes the other.
        spectra[0] *= 2.0 ** (header.fexp - exponent)
    x_type = str(header.fxtype)
    own_label = header.fcatxt.decode("latin-1") if header.ftflgs.TALABS else ""
    unit = unit_of(own_label) or (None if x_type == "XARB" else _UNITS.get(x_type, x_type[1:].lower()))
    technique = None
    if x_type != "XRAMANS" and str(header.fexper) != "SPCRMN":
        technique = _NOT_RAMAN.get(str(header.fytype)) or _NOT_RAMAN.get(str(header.fexper))
    if header.ftflgs.TXYXYS:
        axes = [(sub.xarray, y[None]) for sub, y in zip(spc.subs, spectra, strict=True)]
    else:
        x = spc.xarray if header.ftflgs.TXVALS else np.linspace(header.ffirst, header.flast, header.fnpts)
        axes = [(x, np.array(spectra))]
    return [Traces(np.asarray(x, float), y, unit, laser_nm, technique) for x, y in axes]
