"""The unprivileged half of an update: fetching it into the state folder. The privileged step trusts none of it."""

import os
from pathlib import Path

import msgspec

from device.errors import DeviceError
from device.state_folder import PRIVATE_FILE, StateFolder, make_private_folder
from device.updates.signed import ReadFile, SignedRepository, T
from device.updates.software.installation import Installation
from models.errors import InputError
from models.io.files import sync_folder, write_atomically
from models.protocol.software import TARGET, Software, SoftwareList, Wheel

_NOT_TRUSTED = (
    "the device is not set up to take this fleet's software; see `breathprint software trust --help`"
)


class Staging:
    def __init__(self, state: StateFolder) -> None:
        self.folder = state.path / "software"
        self.ready = state.path / "software.ready"  # systemd starts the privileged step when it appears

    def wheel(self, wheel: Wheel) -> Path:
        return self.folder / "wheels" / wheel.sha256


def read_list(repository: SignedRepository[T]) -> SoftwareList:
    if not repository.has(TARGET):
        return SoftwareList()
    return msgspec.json.decode(repository.read(TARGET), type=SoftwareList)


def stage(
    state: StateFolder, installation: Installation, repository: SignedRepository[T], read_file: ReadFile
) -> Software | None:
    """Returns the software that will be installed, if any. Raises InputError; a later call goes on from there."""
    own, updater, listed = repository.trust, installation.read_state(), read_list(repository)
    wanted = installation.wanted(listed, updater, own.device)
    if not updater.trust or (updater.trust.fleet, updater.trust.device) != (own.fleet, own.device):
        if wanted:
            raise InputError(_NOT_TRUSTED, "not_trusted")
        return None
    staging, at_hand = Staging(state), installation.wheels_at_hand()
    for folder in (staging.folder, *(staging.folder / name for name in ("wheels", "metadata", "targets"))):
        make_private_folder(folder)
    needed = [wheel for wheel in wanted.wheels if wheel.sha256 not in at_hand] if wanted else []
    for path in set(staging.folder.glob("wheels/*")) - set(map(staging.wheel, needed)):
        path.unlink()
    for wheel in needed:
        _download(wheel, staging.wheel(wheel), read_file)
    # Even with nothing to install, the privileged step must hear of new keys and move its counter on.
    files = repository.proof(TARGET, since=updater.trust.root_version)
    for name, data in files.items():
        write_atomically(staging.folder / name, data, PRIVATE_FILE)
    for path in {*staging.folder.glob("metadata/*"), *staging.folder.glob("targets/*")}:
        if path.relative_to(staging.folder).as_posix() not in files:
            path.unlink()
    write_atomically(staging.ready, b"", PRIVATE_FILE)
    return wanted


def _download(wheel: Wheel, path: Path, read_file: ReadFile) -> None:
    """Adds to what an earlier try left."""
    with path.open("ab") as stream:
        try:
            if stream.tell() < wheel.size:
                for piece in read_file(f"targets/{wheel.sha256}.{wheel.target}", stream.tell()):
                    stream.write(piece)
                    stream.flush()
                    os.fsync(stream.fileno())
                    if stream.tell() >= wheel.size:
                        break
        except (FileNotFoundError, DeviceError) as error:
            raise InputError(
                f"{wheel.name} did not arrive whole; the next sync goes on", "incomplete"
            ) from error
    sync_folder(path.parent)
    if Wheel.read(path).sha256 != wheel.sha256:
        path.unlink()
        raise InputError(f"{wheel.name} is not what the fleet signed", "changed")
