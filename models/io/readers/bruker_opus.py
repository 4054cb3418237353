"""Bruker's OPUS files."""

import numpy as np
from brukeropus.file import Data, DataSeries, FileDirectory, pair_data_and_status_blocks

from models.errors import InputError
from models.io.readers.limits import parsing
from models.io.readers.options import PIXEL, SHIFT
from models.io.readers.traces import Traces

_UNITS = {"WN": SHIFT, "PNT": PIXEL, "MI": "µm"}


def read_opus(data: bytes) -> list[Traces]:
    """The Raman spectrum or series that was saved last. Failing that, what else it holds, named as not Raman."""
    with parsing("OPUS file"):
        pairs = pair_data_and_status_blocks(FileDirectory(data).blocks)
        if not pairs:
            raise InputError("the OPUS file is cut short, or holds no spectrum", "damaged")
        block, status = max(pairs, key=lambda pair: pair[0].get_data_key() == "ra")
        if not 0 < status.data["npt"] < len(data) or block.start + block.size > len(data):
            raise ValueError("points are missing")
        found = (DataSeries if block.is_data_series() else Data)(block, status, block.get_data_key(), 0)
        y = np.asarray(found.y, float).reshape(-1, len(found.x))
        technique = None if found.key == "ra" else found.label
        return [Traces(found.x, y, _UNITS.get(found.params.dxu, found.params.dxu), technique=technique)]
