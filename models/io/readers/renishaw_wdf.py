"""Renishaw WiRE's .wdf files."""

import io

import numpy as np
from wdf import Wdf, WdfBlock, WdfBlockId, WdfDataType, WdfFlags, WdfSpectrumFlags

from models.errors import InputError
from models.io.readers.limits import parsing
from models.io.readers.options import NM, PIXEL, SHIFT
from models.io.readers.traces import Traces
from models.records.samples import Bools

_UNITS = {"RamanShift": SHIFT, "Nanometre": NM, "Pixels": PIXEL, "Wavenumber": "absolute wavenumber"}
_BLOCK_HEADER_BYTES = 16


def read_wdf(data: bytes) -> list[Traces]:
    stream, wdf = io.BytesIO(data), Wdf()
    with parsing(".wdf file"):
        _check_blocks(stream, len(data))
        stream.seek(0)
        wdf.open_fd(stream)
        header, axis = wdf.hdr, wdf.xlist()
        if header.flags & (WdfFlags.XYXY | WdfFlags.Multitrack) or header.npoints != len(axis):
            raise InputError("it is a multitrack or image .wdf; export its spectra as text", "wrong_kind")
        # An interrupted map has room for more spectra than it collected.
        count = header.ncollected * header.npoints
        block, start = wdf.find_section(WdfBlockId.DATA)
        y = np.frombuffer(memoryview(data)[start + _BLOCK_HEADER_BYTES : start + block.size], "<f4", count)
        return [
            Traces(
                np.array(axis),
                y.reshape(header.ncollected, header.npoints),
                _UNITS.get(axis.units.name, axis.units.name),
                1e7 / header.laser_wavenumber if header.laser_wavenumber else None,
                saturated=_saturated(wdf),
            )
        ]


def _check_blocks(stream: io.BytesIO, size: int) -> None:
    """The library's search never ends at a block of size 0, and takes a cut block for the file's end.

    Some writers give the last block a few bytes that it lacks, which does no harm unless it holds the spectra.
    """
    position = 0
    while position < size:
        stream.seek(position)
        block = WdfBlock.fromstream(stream)
        position += block.size
        spare = 0 if block.id in (WdfBlockId.DATA, WdfBlockId.XLIST) else _BLOCK_HEADER_BYTES
        if block.size < _BLOCK_HEADER_BYTES or position > size + spare:
            raise EOFError("a block has a wrong size")


def _saturated(wdf: Wdf) -> Bools | None:
    if not wdf.hdr.flags & WdfFlags.Saturation:
        return None
    flags = wdf.origins.get(WdfDataType.Flags)
    if flags is None:
        return np.ones(wdf.hdr.ncollected, bool)
    return np.array([bool(flag & WdfSpectrumFlags.Saturated) for flag in flags[: wdf.hdr.ncollected]])
