"""All that the fleet has heard about one record, and what stands as a result."""

import heapq
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec import UNSET
from msgspec.structs import replace
from sqlalchemy import Connection, select

from models.io.console import printable
from models.records.event import AMENDMENT, RECORD, Event
from models.records.message import Name
from models.records.stored import AppliedAmendment, CurrentRecord, StoredRecord, apply_amendments
from training.fleet.db.rows import Review, StoredEvent, fetch
from training.fleet.db.schema import UNREADABLE, events, reviews
from training.fleet.event_text import change_summary

_MAX_TEXT = 500


class Kind(StrEnum):
    """The first three are stored in `reviews`."""

    DECISION = "decision"
    DIAGNOSIS = "diagnosis"
    TOLD = "told"  # someone passed on a decision that the device could not take
    CORRECTION = "correction"


class Delivery(StrEnum):
    AWAITED = "awaited"
    DELIVERED = "delivered"
    REFUSED = "refused"
    TOLD = "told"


class Entry(NamedTuple):
    """One thing that a person said of a record, on the pages or on the device."""

    kind: Kind
    text: str | None  # None takes a decision or a diagnosis back
    by: str
    time: str  # when it reached the fleet
    note: str
    event: int = 0  # its number in `events`, if it was made on the device
    review: int = 0  # or else in `reviews`
    subject: str | None = None  # whose test the reviewer took it for
    delivery: Delivery | None = None
    automatic: bool = False
    sheet_row: str | None = None


class History:
    def __init__(self, rows: Sequence[StoredEvent], said: Sequence[Review]) -> None:
        """Takes the record's events and its reviews, each in the order of arrival."""
        copies = [row for row in rows if row.kind == RECORD]
        self.arrival, self._reviews = copies[0], said
        # A device may amend only a record that it has sent itself, as a copied card does under its new name.
        self.holders = [row.device for row in copies if row.digest == self.arrival.digest]
        self.heard: dict[str, StoredEvent] = {}  # amendments, by id
        for row in rows:
            if row.kind == AMENDMENT and row.device in self.holders:
                self.heard.setdefault(row.id, row)

    @cached_property
    def amendments(self) -> list[AppliedAmendment]:
        """Oldest first. Where two were made without knowing of each other, the last to arrive stands."""
        ordered: list[AppliedAmendment] = []
        for row in self.heard.values():
            with suppress(ValueError):  # it stays in the device's audit trail
                new = AppliedAmendment.from_event(_as_event(row))
                if not (new.restores and self.heard.keys() >= set(new.follows or ())):
                    later = (at for at, other in enumerate(ordered) if self._follows(other, new))
                    ordered.insert(next(later, len(ordered)), new)
        return ordered

    @cached_property
    def on_device(self) -> CurrentRecord:
        """As its device should show it."""
        event = _as_event(self.arrival)
        try:
            return apply_amendments(event, self.amendments)
        except ValueError as error:
            return _unreadable(event, self.amendments, error)

    @property
    def record(self) -> CurrentRecord:
        """With the decision that stands in the fleet."""
        decision = self.decision.text if self.decision else None
        return replace(self.on_device, message=printable(self.on_device.message), decision=decision)

    @cached_property
    def entries(self) -> list[Entry]:
        """Oldest first. A reviewer's decision takes its place among the amendments once the device has it."""
        if not (self.heard or self._reviews):
            return []
        said = {row.id: self._review_entry(row) for row in self._reviews}
        logged = [
            entry
            for amendment in self.amendments
            for entry in (
                [said.pop(amendment.id)] if amendment.id in said else self._device_entries(amendment)
            )
        ]
        diagnoses = [entry for entry in said.values() if entry.kind == Kind.DIAGNOSIS]
        others = [entry for entry in said.values() if entry.kind != Kind.DIAGNOSIS]
        return list(heapq.merge(diagnoses, logged, others, key=lambda entry: entry.time))

    @cached_property
    def decision(self) -> Entry | None:
        """The last that the device logged, unless a reviewer's newest has yet to reach it."""
        decisions = [entry for entry in self.entries if entry.kind == Kind.DECISION]
        newest = max(decisions, key=lambda entry: entry.review, default=None)
        if newest and newest.delivery not in (None, Delivery.DELIVERED):
            return newest
        return next(
            (entry for entry in reversed(decisions) if entry.delivery in (None, Delivery.DELIVERED)), None
        )

    @property
    def own_decision(self) -> Entry | None:
        """What would stand if no diagnosis had been sent to the device as a decision."""
        own = (
            entry for entry in reversed(self.entries) if entry.kind == Kind.DECISION and not entry.automatic
        )
        return next(own, None)

    @property
    def decided(self) -> Entry | None:
        """Where the decision that stands came from."""
        standing, own = self.decision, self.own_decision
        if not (standing and standing.text):
            return None
        return own if standing.automatic and own and own.text == standing.text else standing

    @property
    def diagnosis(self) -> Entry | None:
        last = next((entry for entry in reversed(self.entries) if entry.kind == Kind.DIAGNOSIS), None)
        return last if last and last.text else None

    @property
    def version(self) -> str:
        """Changes whenever a person adds something."""
        marks = [(0, 0), *((entry.event, entry.review) for entry in self.entries)]
        return ".".join(str(max(numbers)) for numbers in zip(*marks, strict=True))

    def since(self, version: str) -> list[Entry]:
        """Raises ValueError."""
        event, review = map(int, version.split("."))
        return [entry for entry in self.entries if entry.event > event or entry.review > review]

    def _follows(self, earlier_arrival: AppliedAmendment, new: AppliedAmendment) -> bool:
        if earlier_arrival.follows is not UNSET:
            return new.id in earlier_arrival.follows
        # Release 0.2.0 does not say. Its sequences hold unless the device went back and used one again.
        return earlier_arrival.sequence > new.sequence and not self.heard[new.id].forked

    def _review_entry(self, row: Review) -> Entry:
        delivery = None
        if row.id in self.heard:
            delivery = Delivery.DELIVERED
        elif row.kind == Kind.DECISION:
            told = any(other.kind == Kind.TOLD and other.number > row.number for other in self._reviews)
            delivery = Delivery.TOLD if told else Delivery.AWAITED if row.awaited_by else Delivery.REFUSED
        return Entry(
            Kind(row.kind),
            row.text,
            row.reviewer,
            row.time,
            row.note,
            review=row.number,
            subject=row.subject,
            delivery=delivery,
            automatic=bool(row.automatic),
            sheet_row=row.sheet_row,
        )

    def _device_entries(self, amendment: AppliedAmendment) -> list[Entry]:
        row, changes = self.heard[amendment.id], amendment.changes.given()
        by, reason = _plain(amendment.by) or "", _plain(amendment.reason) or ""
        entry = Entry(Kind.CORRECTION, None, by, row.received or row.time, reason, event=row.number)
        words = change_summary(amendment, with_decision=False)
        entries = [entry._replace(text=words)] if words else []
        if "decision" in changes:
            entries.append(entry._replace(kind=Kind.DECISION, text=_plain(changes["decision"])))
        return entries


def load_histories(connection: Connection, record_ids: Sequence[str]) -> dict[str, History]:
    """Leaves out the ids of records that have not arrived."""
    heard: dict[str | None, list[StoredEvent]] = defaultdict(list)
    said: dict[str, list[Review]] = defaultdict(list)
    by_arrival = attrgetter("number")
    query = select(*events.c[StoredEvent.__struct_fields__]).where(events.c.record.in_(record_ids))
    for event in sorted(fetch(connection, query, StoredEvent), key=by_arrival):
        heard[event.record].append(event)
    query = select(reviews).where(reviews.c.record.in_(record_ids))
    for review in sorted(fetch(connection, query, Review), key=by_arrival):
        said[review.record].append(review)
    return {
        identity: History(heard[identity], said[identity])
        for identity in record_ids
        if any(event.kind == RECORD for event in heard[identity])
    }


def _plain(text: str | None) -> str | None:
    """Free text may come from a terminal in another encoding, which no database or file would take as it is."""
    return printable((text or "").strip())[:_MAX_TEXT] or None


def _as_event(row: StoredEvent) -> Event:
    return Event(
        id=row.id,
        sequence=row.sequence,
        kind=row.kind,
        time=row.time,
        clock_trusted=row.clock_trusted,
        text=row.details,
    )


def _unreadable(event: Event, amendments: Sequence[AppliedAmendment], error: ValueError) -> CurrentRecord:
    """A stand-in with no finding, so that a record which the fleet has acknowledged is still listed."""

    def legible(name: str) -> str:
        with suppress(KeyError, TypeError, ValueError, RecursionError):
            return str(msgspec.convert(json.loads(event.text)[name], Name))
        return "unknown"

    stand_in = StoredRecord(
        assay="spectrum",
        outcome="fault",
        code=UNREADABLE,
        message=f"This version of Breathprint cannot read the record ({error}). It is kept; upgrade the host.",
        model=None,
        simulated='"simulated": true' in event.text,
        subject=legible("subject"),
        operator=legible("operator"),
        lot=legible("lot"),
    )
    record = apply_amendments(replace(event, text=stand_in.to_text()), amendments)
    return replace(record, assay=legible("assay"), outcome=UNREADABLE)
