"""Storing a device's events, and keeping the table of results in step with them, in whatever order they come."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, exists, select

from models.errors import InputError
from models.records.identity import fold
from models.records.raw_sample import decode_sample
from models.records.samples import Sample
from training.fleet.db.database import Database, insert_new, now_text
from training.fleet.db.schema import events, results, reviews, samples
from training.fleet.review.reviews import record_diagnoses
from training.fleet.sync.validation import CODES, MALFORMED, Event, read_amendment, read_record

Rows = list[dict[str, Any]]
_COPIED = (*CODES, "assay", "outcome", "label", "code", "model", "simulated", "sample")


def prepare_samples(database: Database, attachments: Sequence[bytes]) -> Rows:
    """The rows of the samples that are new. This is the slow part, so it is done outside the transaction."""
    by_digest = {hashlib.sha256(data).hexdigest(): data for data in attachments}
    if not by_digest:
        return []
    with database.reading() as connection:
        known = set(connection.scalars(select(samples.c.digest).where(samples.c.digest.in_(by_digest))))
    new = {digest: by_digest[digest] for digest in sorted(by_digest.keys() - known)}

    from training.fleet.review.similar_cases import outlines

    return [
        {"digest": digest, "data": data, "outline": outline}
        for (digest, data), outline in zip(new.items(), outlines(list(new.values())), strict=True)
    ]


def load_sample(connection: Connection, digest: str | None) -> Sample | None:
    """None if it never arrived, or is unreadable."""
    with suppress(InputError):
        return decode_sample(
            connection.scalar(select(samples.c.data).where(samples.c.digest == digest)) or b""
        )
    return None


def store_events(connection: Connection, device: int, batch: Sequence[Event], sample_rows: Rows) -> int:
    """Returns how many results are new. An event that makes no sense is kept too, so it blocks nothing."""
    insert_new(connection, samples, sample_rows)
    fresh = {event.digest(): event for event in batch}
    stored = select(*events.c["digest", "number"]).where(
        events.c.device == device, events.c.digest.in_(fresh)
    )
    for known in connection.execute(stored).all():
        del fresh[known.digest]
    if not fresh:
        return 0
    rows: Rows = [
        event._asdict() | {"device": device, "digest": digest, "amends": _amended_record(event)}
        for digest, event in fresh.items()
    ]
    numbers: dict[bytes, int] = dict(
        connection.execute(events.insert().returning(*events.c["digest", "number"]), rows).all()
    )
    records = {
        event.id: (event, numbers[digest]) for digest, event in fresh.items() if event.kind == "record"
    }
    for identity in connection.scalars(select(results.c.id).where(results.c.id.in_(records))).all():
        del records[identity]
    new_results = _result_rows(device, records.values())
    insert_new(connection, results, new_results)
    answered = [event.id for event in fresh.values() if event.kind in ("amendment", "decision_refused")]
    if answered:
        delivered = reviews.update().where(reviews.c.awaited_by == device, reviews.c.id.in_(answered))
        connection.execute(delivered.values(awaited_by=None))
    _apply_amendments(connection, device, [*records, *(row["amends"] for row in rows if row["amends"])])
    return len(new_results)


def _amended_record(event: Event) -> str | None:
    with suppress(*MALFORMED):
        return read_amendment(event.details)[0] if event.kind == "amendment" else None
    return None


def _result_rows(device: int, records: Iterable[tuple[Event, int]]) -> Rows:
    rows, received = [], now_text()
    for event, number in records:
        with suppress(*MALFORMED):
            record = read_record(event.details)
            rows.append(
                {name: record[name] for name in _COPIED}
                | {"id": event.id, "time": event.time, "clock_trusted": event.clock_trusted}
                | {
                    "event": number,
                    "device": device,
                    "received": received,
                    "subject_key": fold(record["subject"]),
                }
            )
    return rows


def _apply_amendments(connection: Connection, device: int, record_ids: list[str]) -> None:
    """Only the device that made a record can amend it."""
    amendments = select(*events.c["device", "details"]).where(events.c.amends.in_(record_ids))
    corrections: dict[str, dict[str, Any]] = {}
    for sender, details in connection.execute(amendments.order_by(events.c.sequence)):
        identity, changes = read_amendment(details)
        if sender == device and changes:
            corrections.setdefault(identity, {}).update(changes)
    for identity, changes in corrections.items():
        own = (results.c.id == identity) & (results.c.device == device)
        if "decision" in changes:
            # The device shows the last that it logged, and a reviewer's that is on its way will be later still.
            on_its_way = exists().where(reviews.c.record == identity, reviews.c.awaited_by.is_not(None))
            connection.execute(
                results.update().where(own, ~on_its_way).values(decision=changes.pop("decision"))
            )
        if "subject" in changes:
            changes["subject_key"] = fold(changes["subject"])
            # A diagnosis is a person's, so it does not follow a sample that turns out to be someone else's.
            mistaken = (
                own & (results.c.subject_key != changes["subject_key"]) & results.c.diagnosis.is_not(None)
            )
            if result := connection.execute(select(results).where(mistaken)).first():
                record_diagnoses(connection, [(result, None, "The subject was corrected.")], "automatic")
        if changes:
            connection.execute(results.update().where(own).values(amended=True, **changes))
