"""Storing a device's events and their raw samples."""

import hashlib
import json
from collections.abc import Sequence

from sqlalchemy import Connection, select

from models.records.event import AMENDMENT, RECORD, Event
from training.fleet.db.database import now_text
from training.fleet.db.results import record_of, refresh_results
from training.fleet.db.schema import events, results, reviews
from training.fleet.review.reviews import record_diagnoses


def store_events(connection: Connection, device: int, batch: Sequence[Event]) -> int:
    """Returns how many results are new. An event that makes no sense is kept too, so it blocks nothing."""
    fresh = {_digest(event): event for event in batch}
    stored = select(events.c.digest).where(events.c.device == device, events.c.digest.in_(fresh))
    for digest in connection.scalars(stored).all():
        del fresh[digest]
    if not fresh:
        return 0
    shared = {"device": device, "received": now_text()}
    rows = [
        event.stamp()
        | shared
        | {"digest": digest, "kind": event.kind, "details": event.text, "unknown": event.unknown or None}
        | {"record": record_of(event.kind, event.id, event.text)}
        for digest, event in fresh.items()
    ]
    connection.execute(events.insert(), rows)
    if answered := [event.id for event in fresh.values() if event.kind in (AMENDMENT, "decision_refused")]:
        delivered = reviews.update().where(reviews.c.awaited_by == device, reviews.c.id.in_(answered))
        connection.execute(delivered.values(awaited_by=None))
    touched = {str(row["record"]) for row in rows if row["record"]}
    known = select(results).where(results.c.id.in_(touched))
    subjects = {result.id: result.subject_key for result in connection.execute(known)}
    refresh_results(connection, touched)
    # A diagnosis is a person's, so it does not follow a sample that turns out to be someone else's.
    diagnosed = connection.execute(known.where(results.c.diagnosis.is_not(None))).all()
    mistaken = [result for result in diagnosed if result.subject_key != subjects[result.id]]
    record_diagnoses(
        connection, [(item, None, "The subject was corrected.") for item in mistaken], "automatic"
    )
    return len({event.id for event in fresh.values() if event.kind == RECORD} - subjects.keys())


def _digest(event: Event) -> bytes:
    content = [event.id, event.sequence, event.kind, event.time, event.clock_trusted, event.text]
    return hashlib.sha256(json.dumps(content).encode()).digest()[:16]
