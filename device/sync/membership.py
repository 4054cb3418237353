"""Joining a fleet, and what the device remembers of it between syncs."""

import json
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from device.state_folder import PRIVATE_FILE, StateFolder, make_private_folder
from device.store import Store
from models.errors import InputError
from models.io.files import write_atomically
from models.protocol.enrolment import Enrolment, read_enrolment, write_enrolment

_FORMAT = 1


@dataclass
class Notes:
    """Nothing here guards anything, and the next sync restores it if it is lost."""

    number: int = 0  # of the last packet; the fleet takes its news only from the highest that it has seen
    url: str = ""  # where `sync URL` last reached the fleet
    serial: int = 0  # of the signed repository that the rest comes from
    expires: float = 0.0
    wanted: dict[str, str] = field(default_factory=dict)  # assay: the bundle's SHA-256
    retiring: bool = False  # withdrawn models may still be installed
    refused: dict[str, str] = field(default_factory=dict)  # SHA-256: the software version that refused it


def enrol(state: StateFolder, enrolment: Enrolment, *, leave: bool) -> None:
    """`leave` allows giving up another fleet, or another name in this one. Raises InputError."""
    with state.lock("sync", wait=True), Store(state) as store:
        with suppress(InputError):
            # The same file again must not change the key that the fleet knows, or wind back the release counter.
            if read_membership(state).join_key == enrolment.join_key:
                return
        if state.is_enrolled and not leave:
            known = read_enrolment(state.enrolment)
            if known.device != enrolment.device:
                raise InputError(
                    f"{state.path} is already enrolled as {known.name}; --replace gives that up, "
                    "and sends its unsent results to the new fleet"
                )
            if (known.root_version, known.serial) > (enrolment.root_version, enrolment.serial):
                raise InputError(
                    "this file is older than the device's enrolment; have a new one written, "
                    "or give --replace if the fleet was restored from a backup"
                )
        make_private_folder(state.fleet)
        write_notes(state, replace(Notes(), number=read_notes(state).number))
        write_enrolment(state.enrolment, replace(enrolment, device_key=secrets.token_hex(32)))
        store.log("enrolled", {"fleet": enrolment.fleet, "name": enrolment.name})


def read_membership(state: StateFolder) -> Enrolment:
    if state.is_enrolled and (enrolment := read_enrolment(state.enrolment)).device_key:
        return enrolment
    raise InputError(f"{state.path} is in no fleet; join one with `breathprint enrol`", "not_enrolled")


def has_address(state: StateFolder) -> bool:
    """Whether there is a server to poll."""
    with suppress(InputError):
        return bool(read_membership(state).url or read_notes(state).url)
    return False


def read_notes(state: StateFolder) -> Notes:
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        content = json.loads(_notes_path(state).read_bytes())
        if content["format"] == _FORMAT:
            return Notes(**content["notes"])
    return Notes()


def write_notes(state: StateFolder, notes: Notes) -> None:
    content = json.dumps({"format": _FORMAT, "notes": asdict(notes)})
    write_atomically(_notes_path(state), content.encode(), PRIVATE_FILE)


def _notes_path(state: StateFolder) -> Path:
    return state.fleet / "notes.json"
