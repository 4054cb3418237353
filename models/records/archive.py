"""The container of bundles and raw samples: a zip that is the same for the same content, and bounded to open."""

import io
import math
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from models.errors import InputError

MAX_MEMBERS = 256


def pack(members: Mapping[str, bytes], level: int = 6) -> bytes:
    """Level 0 stores the members as they are."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            method = zipfile.ZIP_DEFLATED if level else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method, level or None)
    return buffer.getvalue()


def unpack(data: bytes, max_bytes: int) -> dict[str, bytes]:
    """Raises InputError if the zip is damaged or would expand past `max_bytes`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            listing = archive.infolist()
            if len(listing) > MAX_MEMBERS or sum(member.file_size for member in listing) > max_bytes:
                raise InputError(f"it expands past the limit of {max_bytes >> 20} MB", "too_large")
            members = {}
            for member in listing:
                # zipfile inflates the other methods without bound, whatever size the header claims.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError("unknown compression")
                with archive.open(member) as stream:
                    members[member.filename] = stream.read(member.file_size + 1)
            return members
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError) as error:
        raise InputError(f"it is damaged or cut short ({error})", "damaged") from error


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> dict[str, bytes]:
    """The members of an npz file."""
    members = {}
    for name in sorted(arrays):
        buffer = io.BytesIO()
        np.save(buffer, np.asarray(arrays[name], order="C"), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    return members


def unpack_arrays(members: Mapping[str, bytes]) -> dict[str, NDArray[Any]]:
    """The .npy members as read-only views. Unlike np.load, this never allocates what a header merely claims."""
    arrays = {}
    for name, content in members.items():
        if name.endswith(".npy"):
            stream = io.BytesIO(content)
            try:
                npy.read_magic(stream)
                shape, _, dtype = npy.read_array_header_1_0(stream)
                flat = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
                arrays[name.removesuffix(".npy")] = flat.reshape(shape)
            except Exception as error:  # numpy's header parser raises whatever Python's tokenizer does
                raise InputError(f"its array {name!r} is damaged", "damaged") from error
    return arrays
