"""The newest event's number and hash, kept outside the database.

A hash chain cannot show that its own end was cut off, or that the whole file is gone.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from device.state_folder import PRIVATE_FILE
from device.store.event import ChainedEvent


def write_head(path: Path, event: ChainedEvent) -> None:
    """Call after the commit. It may then lag but never leads, so it needs no sync and may fail."""
    with suppress(OSError), os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, PRIVATE_FILE), "w") as stream:
        stream.write(f"{event.sequence:012d} {event.hash.hex()}\n")


def read_head(path: Path) -> tuple[int, bytes] | None:
    try:
        match = re.fullmatch(rb"(\d{12}) ([0-9a-f]{64})\n", path.read_bytes())
    except FileNotFoundError:
        return None
    return (int(match[1]), bytes.fromhex(match[2].decode())) if match else None
