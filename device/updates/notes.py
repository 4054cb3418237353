"""What the device remembers of its fleet between syncs."""

from contextlib import suppress

import msgspec

from device.state_folder import PRIVATE_FILE, StateFolder
from models.io.files import write_atomically

_FORMAT = 1
_FILE = "notes.json"


class Notes(msgspec.Struct):
    """Nothing here guards anything, and the next sync restores it if it is lost."""

    number: int = 0  # of the last packet; the fleet takes its news only from the highest that it has seen
    cursor: str = ""  # see SyncRequest
    url: str = ""  # where `sync URL` last reached the fleet
    serial: int = 0  # of the signed repository that the rest comes from
    expires: float = 0.0
    wanted: dict[str, str] = msgspec.field(default_factory=dict)  # assay: the bundle's SHA-256
    retiring: bool = False  # withdrawn models may still be installed
    refused: dict[str, str] = msgspec.field(
        default_factory=dict
    )  # SHA-256: the software version that refused it


def read_notes(state: StateFolder) -> Notes:
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        content = msgspec.json.decode((state.fleet / _FILE).read_bytes())
        if content["format"] == _FORMAT:
            return msgspec.convert(content["notes"], Notes)
    return Notes()


def write_notes(state: StateFolder, notes: Notes) -> None:
    write_atomically(
        state.fleet / _FILE, msgspec.json.encode({"format": _FORMAT, "notes": notes}), PRIVATE_FILE
    )
