"""The TUF repository: static files, written so that a reader always finds a whole version."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp
from tuf.api.serialization import DeserializationError

from models.errors import InputError
from models.io.files import sync_folder, write_atomically
from training.fleet.keys import Secrets

# No key is online, so nothing can be signed daily; a stick may also be many months on its way.
VALID = timedelta(days=730)
ROOT_VALID = timedelta(days=7305)
RENEW_WITHIN = timedelta(days=365)
ROLES = ("targets", "snapshot", "timestamp")
TIMESTAMP = "metadata/timestamp.json"
FILE_NAME = re.compile(r"(metadata|targets)/[0-9a-z][0-9a-z.]{0,120}")


class Signed(NamedTuple):
    serial: int
    expires: datetime

    @property
    def needs_renewal(self) -> bool:
        return self.expires - datetime.now(UTC) < RENEW_WITHIN


def current(folder: Path) -> Signed:
    with _reading(folder):
        timestamp = Metadata[Timestamp].from_bytes((folder / TIMESTAMP).read_bytes()).signed
        return Signed(timestamp.version, timestamp.expires)


def current_files(folder: Path) -> dict[str, bytes]:
    """All that a device may ask for, in an order that is safe to copy in."""
    with _reading(folder):
        timestamp = (folder / TIMESTAMP).read_bytes()
        serial = Metadata[Timestamp].from_bytes(timestamp).signed.version
        listing = f"metadata/{serial}.targets.json"
        targets = _listed_in(folder / listing)
    names = [
        *targets,
        listing,
        f"metadata/{serial}.snapshot.json",
        *(f"metadata/{version}.root.json" for version in range(1, newest_root(folder)[0] + 1)),
    ]
    return {name: (folder / name).read_bytes() for name in names} | {TIMESTAMP: timestamp}


def newest_root(folder: Path) -> tuple[int, str]:
    """Its version and text; 0 if there is none."""
    version = 0
    while (folder / f"metadata/{version + 1}.root.json").exists():
        version += 1
    return version, (folder / f"metadata/{version}.root.json").read_text() if version else ""


def write_root(folder: Path, seeds: Secrets, former_root_seeds: Secrets) -> None:
    """Hands trust to the keys in `seeds`, by role, over the signatures of the former root keys."""
    root = Metadata(Root(newest_root(folder)[0] + 1, expires=datetime.now(UTC) + ROOT_VALID))
    for role in ("root", *ROLES):
        root.signed.add_key(_signer(seeds[role]).public_key, role)
    for seed in (*former_root_seeds.values(), seeds["root"]):
        root.sign(_signer(seed), append=True)
    _write(folder, f"metadata/{root.signed.version}.root.json", root.to_bytes())


def is_trusted(folder: Path, role: str, seed: bytes) -> bool:
    with _reading(folder):
        root = Metadata[Root].from_bytes(newest_root(folder)[1].encode()).signed
    return _signer(seed).public_key.keyid in root.roles[role].keyids


def store_target(folder: Path, name: str, data: bytes) -> TargetFile:
    target = TargetFile.from_data(name, data, ["sha256"])
    _write(folder, _stored_name(target), data)
    return target


def write_version(folder: Path, serial: int, files: Mapping[str, TargetFile], seeds: Secrets) -> None:
    expires = datetime.now(UTC) + VALID

    def sign(role: str, content: Targets | Snapshot | Timestamp, name: str) -> MetaFile:
        metadata: Metadata[Any] = Metadata(content)
        metadata.sign(_signer(seeds[role]))
        _write(folder, name, data := metadata.to_bytes())
        return MetaFile.from_data(serial, data, ["sha256"])

    before = current(folder).serial if (folder / TIMESTAMP).exists() else 0
    targets = sign("targets", Targets(serial, None, expires, dict(files)), f"metadata/{serial}.targets.json")
    listing = Snapshot(serial, None, expires, {"targets.json": targets})
    snapshot = sign("snapshot", listing, f"metadata/{serial}.snapshot.json")
    sign("timestamp", Timestamp(serial, None, expires, snapshot), TIMESTAMP)
    _prune(folder, before)


def _prune(folder: Path, before: int) -> None:
    """Keeps the version before, which a device may be halfway through, and every model and wheel, for a withdrawal."""
    unused = {*folder.glob("targets/*.assignments"), *folder.glob("targets/*.software")}
    for path in [*folder.glob("metadata/*.targets.json"), *folder.glob("metadata/*.snapshot.json")]:
        if int(path.name.partition(".")[0]) < before:
            path.unlink()
        elif path.match("*.targets.json"):
            with _reading(folder):
                unused -= {folder / name for name in _listed_in(path)}
    for path in unused:
        path.unlink()


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, AttributeError, KeyError, DeserializationError) as error:
        raise InputError(
            f"{folder}: it is damaged or incomplete; restore it from a backup", "damaged"
        ) from error


def _listed_in(path: Path) -> list[str]:
    """The targets that a metadata file names, as they are stored."""
    return list(map(_stored_name, Metadata[Targets].from_bytes(path.read_bytes()).signed.targets.values()))


def _stored_name(target: TargetFile) -> str:
    return f"targets/{target.hashes['sha256']}.{target.path}"


def _signer(seed: bytes) -> CryptoSigner:
    return CryptoSigner(Ed25519PrivateKey.from_private_bytes(seed))


def _write(folder: Path, name: str, data: bytes) -> None:
    path = folder / name
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True)
        sync_folder(folder)
    write_atomically(path, data)
