"""The table of results. It is worked out from the events and reviews, in whatever order they came."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Row, select

from models.io.console import printable
from models.records.event import AMENDMENT, RECORD, Event
from models.records.identity import code_key
from models.records.message import Name
from models.records.stored import Amendment, AppliedAmendment, CurrentRecord, StoredRecord, apply_amendments
from training.fleet.db.database import in_batches, insert_new, now_text
from training.fleet.db.schema import UNREADABLE, devices, events, results, reviews

_COPIED = [name for name in results.c.keys() if name in CurrentRecord.__struct_fields__]  # noqa: SIM118
_MAX_DECISION_LENGTH = 500


class Result(NamedTuple):
    """A record as it stands in the fleet."""

    record: CurrentRecord
    device: str
    received: str
    amended: bool
    diagnosis: str | None


def load_results(connection: Connection, chosen: ColumnElement[bool]) -> Iterator[Result]:
    """In the order of arrival. `chosen` is a condition on the table."""
    columns = results.c["id", "received", "amended", "decision", "diagnosis"]
    query = select(*columns, devices.c.name).join(devices).where(chosen).order_by(results.c.number)
    for rows in in_batches(connection.execute(query).all()):
        trails = _trails(connection, [row.id for row in rows])
        for row in rows:
            record = replace(_read_record(trails[row.id]), decision=row.decision)
            yield Result(record, row.name, row.received, row.amended, row.diagnosis)


def record_of(kind: str, identity: str, details: str) -> str | None:
    """The id of the record that an event is, or amends."""
    with suppress(ValueError):
        return (
            Amendment.from_text(details).record if kind == AMENDMENT else identity if kind == RECORD else None
        )
    return None


def refresh_results(connection: Connection, record_ids: Iterable[str]) -> None:
    """Call this after adding an event or a review that is about these records."""
    for batch in in_batches(sorted(set(record_ids))):
        said = defaultdict(list)
        query = select(reviews).where(reviews.c.record.in_(batch)).order_by(reviews.c.number)
        for review in connection.execute(query):
            said[review.record].append(review)
        trails = _trails(connection, batch)
        connection.execute(results.delete().where(results.c.id.in_(batch)))
        insert_new(connection, results, [_row(trail, said[identity]) for identity, trail in trails.items()])


def rebuild_results(connection: Connection) -> None:
    """After an upgrade, which may read what the release before could not."""
    results.drop(connection, checkfirst=True)
    results.create(connection)
    unread = select(events).where(events.c.kind == AMENDMENT, events.c.record.is_(None))
    for row in connection.execute(unread).all():
        record = record_of(row.kind, row.id, row.details)
        connection.execute(events.update().where(events.c.number == row.number).values(record=record))
    is_record = events.c.kind == RECORD
    connection.execute(
        events.update().where(is_record, events.c.received.is_(None)).values(received=now_text())
    )
    refresh_results(connection, connection.scalars(select(events.c.id).where(is_record)).all())


def _trails(connection: Connection, record_ids: Sequence[str]) -> dict[str, list[Row[Any]]]:
    """Each record's event, then its amendments, oldest first. Only the device that made a record can amend it."""
    query = select(events).where(events.c.record.in_(record_ids)).order_by(events.c.number)
    rows, trails = connection.execute(query).all(), dict[str, list[Row[Any]]]()
    for row in rows:
        if row.kind == RECORD:
            trails.setdefault(row.id, [row])
    for row in sorted(rows, key=lambda row: row.sequence):
        if row.kind == AMENDMENT and row.record in trails and trails[row.record][0].device == row.device:
            trails[row.record].append(row)
    return trails


def _row(trail: Sequence[Row[Any]], said: Sequence[Row[Any]]) -> dict[str, object]:
    record = _read_record(trail)
    # The device shows the last decision that it logged, and a reviewer's that is on its way will be later still.
    decisions = [record.decision, *(review.text for review in said if review.awaited_by)]
    diagnoses = [None, *(review.text for review in said if review.kind == "diagnosis")]
    return {name: getattr(record, name) for name in _COPIED} | {
        "number": trail[0].number,
        "device": trail[0].device,
        "received": trail[0].received,
        "subject_key": code_key(record.subject),
        "amended": any(item.changes.given().keys() - {"decision"} for item in record.amendments),
        "decision": decisions[-1],
        "diagnosis": diagnoses[-1],
    }


def _read_record(trail: Sequence[Row[Any]]) -> CurrentRecord:
    event, *later = (
        Event(
            id=row.id,
            sequence=row.sequence,
            kind=row.kind,
            time=row.time,
            clock_trusted=row.clock_trusted,
            text=row.details,
        )
        for row in trail
    )
    amendments = []
    for amendment in later:
        with suppress(ValueError):  # it stays in the device's audit trail
            amendments.append(AppliedAmendment.from_event(amendment))
    try:
        record = apply_amendments(event, amendments)
    except ValueError as error:
        record = _unreadable(event, amendments, error)
    # Free text, perhaps from a terminal in another encoding, which no database or file would take as it is.
    decision = record.decision and printable(record.decision)[:_MAX_DECISION_LENGTH]
    return replace(record, message=printable(record.message), decision=decision)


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
