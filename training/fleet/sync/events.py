"""Storing a device's events."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select

from models.records.details import KINDS, DecisionRefused
from models.records.event import AMENDMENT, RECORD, Event
from training.fleet.db.database import now_text
from training.fleet.db.results import add_doubts, record_of, refresh_results
from training.fleet.db.schema import events, results, reviews
from training.fleet.review.reviews import AUTOMATIC, Diagnosis, record_diagnoses
from training.fleet.sync.chain import Notice, note


def store_events(connection: Connection, device: Row[Any], batch: Sequence[Event]) -> int:
    """Returns how many results are new. An event that makes no sense is kept too, so it blocks nothing."""
    fresh = {_digest(event): event for event in batch}
    stored = select(events.c.digest).where(events.c.device == device.number, events.c.digest.in_(fresh))
    for digest in connection.scalars(stored).all():
        del fresh[digest]
    if not fresh:
        return 0
    reused = _reused_sequences(connection, device.number, [event.sequence for event in fresh.values()])
    if any(sequence <= (device.unchecked_through or 0) for sequence in reused):  # where no hash would show it
        note(connection, device.number, Notice.FORKED)
    shared = {"device": device.number, "site": device.site or device.name, "received": now_text()}
    rows = [
        event.stamp()
        | shared
        | {"digest": digest, "kind": event.kind, "details": event.text, "unknown": event.unknown or None}
        | {"record": record_of(event.kind, event.id, event.text), "forked": event.sequence in reused}
        for digest, event in fresh.items()
    ]
    connection.execute(events.insert(), rows)
    touched = {str(row["record"]) for row in rows if row["record"]}
    for event in fresh.values():
        touched.update(add_doubts(connection, device.number, event.kind, event.text))
    if answered := [
        event.id for event in fresh.values() if event.kind in (AMENDMENT, KINDS[DecisionRefused])
    ]:
        waiting = reviews.update().where(reviews.c.awaited_by == device.number, reviews.c.id.in_(answered))
        touched.update(connection.scalars(waiting.values(awaited_by=None).returning(reviews.c.record)))
    known = select(results).where(results.c.id.in_(touched))
    subjects = {result.id: result.subject_key for result in connection.execute(known)}
    refresh_results(connection, touched)
    # A diagnosis is a person's, so it does not follow a sample that turns out to be someone else's.
    diagnosed = connection.execute(known.where(results.c.diagnosis.is_not(None))).all()
    mistaken = [result.id for result in diagnosed if result.subject_key != subjects[result.id]]
    retractions = [Diagnosis(record, None, "The subject was corrected.") for record in mistaken]
    record_diagnoses(connection, retractions, AUTOMATIC)
    return len({event.id for event in fresh.values() if event.kind == RECORD} - subjects.keys())


def _reused_sequences(connection: Connection, device: int, sequences: Sequence[int]) -> set[int]:
    """Those that the device's present card has already used. Each new card starts again from 1."""
    if 1 in sequences:
        return set()
    own = events.c.device == device
    start = connection.scalar(select(func.max(events.c.number)).where(own, events.c.sequence == 1)) or 0
    used = select(events.c.sequence).where(own, events.c.sequence.in_(sequences), events.c.number >= start)
    return set(connection.scalars(used))


def _digest(event: Event) -> bytes:
    content = [event.id, event.sequence, event.kind, event.time, event.clock_trusted, event.text]
    return hashlib.sha256(json.dumps(content).encode()).digest()[:16]
