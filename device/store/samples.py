"""Raw samples, one file each, so that the database stays small enough to check at every start."""

import hashlib
from pathlib import Path

from device.errors import DeviceError
from device.state_folder import PRIVATE_FILE, StateFolder, make_private_folder
from models.io.files import write_atomically


def keep_sample(state: StateFolder, data: bytes) -> str:
    """Returns the digest that names the file and goes into the record."""
    digest = hashlib.sha256(data).hexdigest()
    path = _path(state, digest)
    make_private_folder(path.parent)
    write_atomically(path, data, PRIVATE_FILE)
    return digest


def read_sample(state: StateFolder, digest: str) -> bytes:
    """Bytes for `models.records.raw_sample.decode_sample`. Raises DeviceError if they are lost or changed."""
    path = _path(state, digest)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise DeviceError(
            f"{path}: the raw sample is unreadable ({error.strerror})", "sample_damaged"
        ) from error
    if hashlib.sha256(data).hexdigest() != digest:
        raise DeviceError(f"{path}: the raw sample has changed since it was stored", "sample_damaged")
    return data


def _path(state: StateFolder, digest: str) -> Path:
    return state.samples / digest[:2] / f"{digest}.sample"
