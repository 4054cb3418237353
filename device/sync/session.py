"""What a sync does, whatever carries the packets."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from device.state_folder import StateFolder
from device.store import Store
from device.store.records import amend
from device.store.time_jumps import follow_time, pending_time
from device.sync import recovery
from device.sync.membership import read_membership
from device.sync.outbox import Batch, batches, describe_device, read_samples
from device.updates.fleet_models import Updates, UpdateSummary
from device.updates.notes import read_notes, write_notes
from models.errors import InputError
from models.protocol.messages import Decision, SyncReply, SyncRequest
from models.protocol.packets import TO_FLEET, Channel
from models.records.details import DecisionRefused
from models.records.event import RECORD, Event
from models.records.stored import Changes


@dataclass
class Summary:
    sent: int = 0  # records that the fleet has acknowledged
    carried: int = 0  # records on the stick, waiting for that
    unsent: int = 0
    decisions: int = 0
    restored: int = 0  # records that took back corrections from the fleet
    pending_time: str | None = None  # the fleet's, if it is so far ahead that a person must confirm it
    update: UpdateSummary = field(default_factory=UpdateSummary)
    problems: list[str] = field(default_factory=list)


class Session:
    def __init__(self, store: Store) -> None:
        self.store, self.summary = store, Summary()
        self.enrolment, self.notes = read_membership(store.state), read_notes(store.state)
        self.updates = Updates(store, self.notes)
        self._first_sequence = recovery.first_sequence(store)
        self._gaps_seen: set[str] = set()

    @property
    def channel(self) -> Channel:
        return Channel.at_device(self.enrolment)

    def requests(
        self, *, everything: bool, leave_out: Container[str] = ()
    ) -> Iterator[tuple[bytes, Sequence[Event]]]:
        """Packets and the events in each. There is always one, so that the fleet hears from the device."""
        status = describe_device(self.store)
        remaining = batches(self.store, everything, leave_out)
        batch: Batch | None = next(remaining, Batch([], {}))
        while batch:
            self.notes.number += 1
            oldest = self.store.unsent(limit=1)
            request = SyncRequest(
                number=self.notes.number,
                again=everything,
                unsent_from=oldest[0].sequence if oldest else None,
                status=status,
                events=[Event(kind=event.kind, text=event.text, **event.stamp()) for event in batch.events],
                links=tuple(map(recovery.link_of, batch.events)),
                acknowledged=recovery.newest_acknowledged(self.store),
                first_sequence=self._first_sequence,
                cursor=self.notes.cursor or None,
            )
            yield (
                self.channel.seal(TO_FLEET, request.to_json(), read_samples(self.store, batch)),
                batch.events,
            )
            batch = next(remaining, None)

    def take_reply(self, reply: SyncReply) -> None:
        """Acts on what the fleet has sealed for this device. Taking it twice changes nothing."""
        self.notes.number = max(self.notes.number, reply.heard)
        if reply.stored:
            before = self.store.count_unsent()
            self.store.mark_sent(reply.stored)
            self.summary.sent += max(0, before - self.store.count_unsent())
        for decision in reply.decisions:
            if not self.store.find(decision.id):
                self._take_decision(decision)
        for gap in reply.gaps:
            if gap.hash not in self._gaps_seen and recovery.holds(self.store, gap):
                self._gaps_seen.add(gap.hash)  # the fleet repeats it until the last packet has filled it
                self.store.mark_unsent(max(gap.since, self._first_sequence), gap.sequence)
        if corrections := reply.corrections:
            self.summary.restored += sum(recovery.restore(self.store, item) for item in corrections.records)
            if corrections.since in (None, self.notes.cursor):
                self.notes.cursor = corrections.through

    def update(self, read_file: Callable[[str, int], Iterator[bytes]], now: datetime) -> None:
        self.summary.update = self.updates.take(self.enrolment, read_file, now)
        self.enrolment = read_membership(self.store.state)
        self.summary.problems += self.summary.update.problems

    def take_time(self, now: datetime) -> None:
        """The device's clock never runs back, so a host whose clock is past its own signatures is not believed."""
        if now.timestamp() < self.notes.expires:
            follow_time(self.store, now)
        if offered := pending_time(self.store):
            self.summary.pending_time = offered.isoformat()

    def _take_decision(self, decision: Decision) -> None:
        changes = Changes(decision=decision.text)
        try:
            amend(self.store, decision.record, changes, by=decision.by, reason="review", event_id=decision.id)
            self.summary.decisions += 1
        except InputError as error:  # under the decision's id, so that the fleet stops sending it
            self.store.append(DecisionRefused(message=str(error)), event_id=decision.id)


@contextmanager
def open_session(state: StateFolder) -> Iterator[Session]:
    read_membership(state)  # before anything is created
    with state.lock("sync", wait=True), Store(state) as store:
        session = Session(store)
        try:
            session.updates.log_failed_software()
            yield session
            session.summary.unsent = store.count_unsent()
        finally:
            with suppress(OSError):  # a full disk must not keep results from leaving
                write_notes(state, session.notes)


def time_of(reply: SyncReply) -> datetime:
    return datetime.fromtimestamp(reply.time, UTC)


def count_records(events: Sequence[Event]) -> int:
    return sum(event.kind == RECORD for event in events)
