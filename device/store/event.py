"""One entry of the audit trail."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

RECORD = "record"
AMENDMENT = "amendment"
GENESIS = bytes(32)


class Event(NamedTuple):
    """The fields are the columns of the `events` table."""

    sequence: int
    id: str  # a UUID, so unique across devices
    kind: str
    time: str  # ISO 8601, UTC
    clock_trusted: bool
    text: str  # the details, as a JSON object
    previous: bytes  # the hash of the event before
    hash: bytes = b""

    @property
    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = json.loads(self.text)
        return details

    def digest(self) -> bytes:
        content = f"{self.sequence}\n{self.id}\n{self.kind}\n{self.time}\n{self.clock_trusted:d}\n{self.text}"
        return hashlib.sha256(self.previous + content.encode()).digest()

    def stamp(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "sequence": self.sequence,
            "time": self.time,
            "clock_trusted": self.clock_trusted,
        }


def intact_event(row: Sequence[Any]) -> Event | None:
    """None if the row does not match its own hash."""
    event = Event(row[0], row[1], row[2], row[3], row[4] == 1, row[5], row[6], row[7])
    return event if isinstance(event.previous, bytes) and event.digest() == event.hash else None
