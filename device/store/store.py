"""Appending to the trail and reading it back. Every event that is read is checked against its hash."""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Generic, NamedTuple, Self, TypeVar

from msgspec.structs import replace

from device.clock import Clock, LastKnown, Moment
from device.state_folder import StateFolder
from device.store.chain_head import read_head, write_head
from device.store.database import StoreDamaged, connect, translated_errors
from device.store.event import GENESIS, ChainedEvent
from device.store.lookups import fill_lookups
from device.store.samples import read_sample
from models.errors import InputError
from models.records.details import KINDS
from models.records.event import RECORD, Event
from models.records.message import Message

M = TypeVar("M", bound=Message, covariant=True)


class Logged(NamedTuple, Generic[M]):
    event: Event
    details: M


class Store:
    """One connection, for one thread. Any number may be open, in any process. Methods raise DeviceError."""

    def __init__(self, state: StateFolder, *, create: bool = True, migrate: bool = True) -> None:
        """An older store is migrated. Without that, only its `events` table can be read."""
        self.state = state
        if not (state.database.exists() and state.database.stat().st_size):
            if read_head(state.chain_head):
                raise StoreDamaged(state.database, "the file is missing or empty")
            if not create:
                raise InputError(f"{state.path}: there is no store here; check --state", "no_store")
        if create:
            state.create()
        self._connection = connect(state.database, migrate=migrate)
        self.clock = Clock(self._last_known)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def append(self, details: Message, *, event_id: str | None = None) -> ChainedEvent:
        """On disk when this returns. An `event_id` that is already stored adds nothing, and returns that event."""
        return self.append_text(KINDS[type(details)], details.to_text(), event_id)

    def append_text(self, kind: str, text: str, event_id: str | None = None) -> ChainedEvent:
        with self.transaction():
            if event_id and (known := self.find(event_id)):
                return known
            self.check_end()
            last = next(self.select("ORDER BY sequence DESC LIMIT 1"), None)
            now = self.clock.now()
            event = self.insert(
                ChainedEvent(
                    sequence=last.sequence + 1 if last else 1,
                    id=event_id or str(uuid.uuid4()),
                    kind=kind,
                    time=now.utc.isoformat(timespec="seconds"),
                    clock_trusted=now.trusted,
                    text=text,
                    previous=last.hash if last else GENESIS,
                )
            )
            self._remember(now)
        write_head(self.state.chain_head, event)
        return event

    def insert(self, event: ChainedEvent) -> ChainedEvent:
        """Hashes and writes an event, inside a transaction."""
        event = event.hashed()
        self._connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", event.to_row())
        self._connection.execute("INSERT INTO unsent VALUES (?, ?)", (event.sequence, event.kind == RECORD))
        fill_lookups(self._connection, event.sequence)
        return event

    def find(self, event_id: str) -> ChainedEvent | None:
        return next(self.select("WHERE id = ?", event_id), None)

    def events(self, kind: str, without: Sequence[str] = ()) -> Iterator[ChainedEvent]:
        """Oldest first. `without` names details to leave out, which SQLite skips faster than Python parses."""
        return self.select("WHERE kind = ? ORDER BY sequence", kind, without=without)

    def newest(self, kind: type[M], **match: object) -> Logged[M] | None:
        """The newest event of a kind whose details have these values."""
        tests = "".join(f" AND json_extract(details, '$.{name}') IS ?" for name in match)
        clause = f"WHERE kind = ?{tests} ORDER BY sequence DESC LIMIT 1"
        event = next(self.select(clause, KINDS[kind], *match.values()), None)
        return Logged(event, kind.from_text(event.text)) if event else None

    def sample(self, event: ChainedEvent) -> bytes | None:
        """A record's raw sample, for `models.records.raw_sample.decode_sample`; None if nothing was captured."""
        digest = event.details.get("sample") if event.kind == RECORD else None
        return read_sample(self.state, digest) if digest else None

    def unsent(self, after: int = 0, limit: int = 500) -> list[ChainedEvent]:
        """Events of every kind that no receipt covers yet, oldest first, from past the sequence `after`."""
        wanted = "SELECT sequence FROM unsent WHERE sequence > ? ORDER BY sequence LIMIT ?"
        return list(self.select(f"WHERE sequence IN ({wanted}) ORDER BY sequence", after, limit))

    def count_unsent(self) -> int:
        """Records only."""
        return int(next(self.query("SELECT total(is_record) FROM unsent"))[0])

    def mark_sent(self, event_ids: Iterable[str]) -> None:
        with self.transaction():
            self._connection.executemany(
                "DELETE FROM unsent WHERE sequence = (SELECT sequence FROM events WHERE id = ?)",
                [(event_id,) for event_id in event_ids],
            )

    def mark_unsent(self, first_sequence: int, last_sequence: int) -> None:
        with self.transaction():
            self._connection.execute(
                "REPLACE INTO unsent SELECT sequence, kind = 'record' FROM events WHERE sequence BETWEEN ? AND ?",
                (first_sequence, last_sequence),
            )

    def remember_time(self, at_least: datetime | None = None) -> None:
        """Saves the time for the next boot. `at_least` is one known to have passed, such as a fleet's signed time."""
        with self.transaction():
            now = self.clock.now()
            self._remember(Moment(at_least, False) if at_least and at_least > now.utc else now)

    def forget_time(self) -> None:
        with self.transaction():
            self._connection.execute("DELETE FROM clock")

    def check_end(self) -> None:
        """Raises DeviceError if events that were once stored are gone from the end of the trail."""
        if seen := read_head(self.state.chain_head):
            event = next(self.select("WHERE sequence = ?", seen[0]), None)
            if event is None or event.hash != seen[1]:
                raise StoreDamaged(
                    self.state.database, f"its newest events, up to number {seen[0]}, are missing"
                )

    def select(self, clause: str, *values: object, without: Sequence[str] = ()) -> Iterator[ChainedEvent]:
        """Each event is checked whole, whatever details it is then given `without`."""
        paths = "".join(f", '$.{name}'" for name in without)
        columns = f"*, json_remove(details{paths})" if without else "*"
        for row in self.query(f"SELECT {columns} FROM events {clause}", *values):
            event = ChainedEvent.from_row(row)
            if event is None:
                raise StoreDamaged(self.state.database, f"event {row[0]} does not match its hash")
            yield replace(event, text=row[-1]) if without else event

    def query(self, sql: str, *values: object) -> Iterator[Sequence[Any]]:
        with translated_errors(self.state.database):
            for row in self._connection.execute(sql, values):  # noqa: UP028 (`yield from` would close the cursor late)
                yield row

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with translated_errors(self.state.database), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _last_known(self) -> LastKnown:
        return LastKnown(*next(self.query("SELECT latest, monotonic, latest_trusted FROM clock"), ()))

    def _remember(self, now: Moment) -> None:
        seconds = now.utc.timestamp()
        known = LastKnown(
            seconds, time.monotonic(), seconds if now.trusted else self._last_known().latest_trusted
        )
        self._connection.execute("REPLACE INTO clock VALUES (1, ?, ?, ?)", known)
