"""A sample as bytes, without loss: for the store, the fleet's packets and a bundle's known answers."""

import json

import numpy as np

from models.errors import InputError
from models.records import archive
from models.records.samples import Photo, Sample, Spectrum, TileDimensions

FORMAT = 1
MAX_EXPANDED_BYTES = 128 << 20
_KINDS: dict[str, type[Sample]] = {"spectrum": Spectrum, "photo": Photo, "tiles": TileDimensions}


def encode_sample(sample: Sample, level: int = 1) -> bytes:
    """`level` is zlib's, or 0 where time matters more than space."""
    arrays = {name: value for name, value in vars(sample).items() if isinstance(value, np.ndarray)}
    header = {
        "format": FORMAT,
        "kind": next(name for name, kind in _KINDS.items() if isinstance(sample, kind)),
        "fields": {name: value for name, value in vars(sample).items() if name not in arrays},
    }
    return archive.pack({"sample.json": json.dumps(header).encode(), **archive.pack_arrays(arrays)}, level)


def decode_sample(data: bytes) -> Sample:
    """Raises InputError for bytes that `encode_sample` did not write."""
    members = archive.unpack(data, MAX_EXPANDED_BYTES)
    try:
        header = json.loads(members["sample.json"])
        if header["format"] > FORMAT:
            raise InputError("the raw sample has a newer format; upgrade Breathprint", "newer_format")
        sample = _KINDS[header["kind"]](**header["fields"] | archive.unpack_arrays(members))
        if _is_well_formed(sample):
            return sample
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the raw sample is damaged ({error!r})", "damaged") from error
    raise InputError("the raw sample's arrays have the wrong shape or type", "damaged")


def _is_well_formed(sample: Sample) -> bool:
    if isinstance(sample, Photo):
        return sample.pixels.ndim == 2 and sample.pixels.dtype in (np.uint8, np.uint16)
    if isinstance(sample, TileDimensions):
        return sample.dimensions.ndim == 1 and sample.dimensions.dtype.kind == "f"
    numeric = {sample.counts.dtype.kind, sample.shift_cm1.dtype.kind} <= set("fiu")
    return numeric and sample.counts.ndim == 2 and sample.shift_cm1.shape == sample.counts.shape[1:]
