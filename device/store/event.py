"""An event with its place in the hash chain."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, Self

from msgspec.structs import replace

from models.records.event import Event
from models.records.message import Json

GENESIS = bytes(32)


class ChainedEvent(Event, frozen=True, kw_only=True):
    previous: bytes  # the hash of the event before
    hash: bytes = b""

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self | None:
        """None if this row of the `events` table does not match its own hash."""
        event = cls(
            sequence=row[0],
            id=row[1],
            kind=row[2],
            time=row[3],
            clock_trusted=row[4] == 1,
            text=row[5],
            previous=row[6],
            hash=row[7],
        )
        return event if isinstance(event.previous, bytes) and event._digest() == event.hash else None

    def to_row(self) -> tuple[object, ...]:
        return (
            self.sequence,
            self.id,
            self.kind,
            self.time,
            self.clock_trusted,
            self.text,
            self.previous,
            self.hash,
        )

    @property
    def details(self) -> Json:
        details: Json = json.loads(self.text)
        return details

    def hashed(self) -> Self:
        return replace(self, hash=self._digest())

    def _digest(self) -> bytes:
        content = f"{self.sequence}\n{self.id}\n{self.kind}\n{self.time}\n{self.clock_trusted:d}\n{self.text}"
        return hashlib.sha256(self.previous + content.encode()).digest()
