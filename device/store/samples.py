"""Raw samples, one file each, so that the database stays small enough to check at every start."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from device.errors import DeviceError
from device.state_folder import PRIVATE_FILE, StateFolder, make_private_folder
from models.io.files import sync_folder, write_atomically

MAX_SENT_BYTES = 60 << 20  # a larger sample fits in no packet, so the fleet never gets it
_PRUNED = ".pruned"


class SamplePruned(DeviceError):
    pass


def keep_sample(state: StateFolder, data: bytes) -> str:
    """Returns the digest that names the file and goes into the record."""
    digest = hashlib.sha256(data).hexdigest()
    path = _path(state, digest)
    make_private_folder(path.parent)
    write_atomically(path, data, PRIVATE_FILE)
    path.with_suffix(_PRUNED).unlink(missing_ok=True)
    return digest


def read_sample(state: StateFolder, digest: str) -> bytes:
    """Bytes for `models.records.raw_sample.decode_sample`. Raises DeviceError if they are lost or changed."""
    path = _path(state, digest)
    try:
        data = path.read_bytes()
    except OSError as error:
        if path.with_suffix(_PRUNED).exists():
            raise SamplePruned(f"{path}: the raw sample was pruned", "sample_pruned") from None
        raise DeviceError(
            f"{path}: the raw sample is unreadable ({error.strerror})", "sample_damaged"
        ) from error
    if hashlib.sha256(data).hexdigest() != digest:
        raise DeviceError(f"{path}: the raw sample has changed since it was stored", "sample_damaged")
    return data


def sample_bytes(state: StateFolder, digest: str) -> int:
    """0 if it is not there."""
    try:
        return _path(state, digest).stat().st_size
    except FileNotFoundError:
        return 0


def delete_samples(state: StateFolder, digests: Iterable[str]) -> None:
    """First leaves an empty file for each, which tells a pruned sample from a lost one and fits on a full disk."""
    paths = [_path(state, digest) for digest in digests]
    for path in paths:
        path.with_suffix(_PRUNED).touch(PRIVATE_FILE)
    for folder in {path.parent for path in paths}:
        sync_folder(folder)
    for path in paths:
        path.unlink(missing_ok=True)


def _path(state: StateFolder, digest: str) -> Path:
    return state.samples / digest[:2] / f"{digest}.sample"
