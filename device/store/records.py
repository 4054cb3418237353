"""Records as users see them: what was stored at the test, with its amendments applied."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

from device.identifiers import checked_code
from device.store.event import AMENDMENT, RECORD, Event
from device.store.store import Store
from models.errors import InputError
from models.io.console import printable

StoredRecord = dict[str, Any]
CORRECTABLE = ("subject", "operator", "lot")
# The model's own output is never amended. "decision" is a person's reading, and "void" withdraws the record.
AMENDABLE = (*CORRECTABLE, "decision", "void")


def amend(
    store: Store,
    record_id: str,
    changes: Mapping[str, Any],
    *,
    by: str,
    reason: str,
    event_id: str | None = None,
) -> Event:
    """Raises InputError for an unknown record or field. Repeating an `event_id` adds nothing."""
    record = find_record(store, record_id)
    if not changes or not set(changes) <= set(AMENDABLE):
        raise InputError(f"an amendment changes one or more of: {', '.join(AMENDABLE)}")
    checked = {
        name: checked_code(name, value) if name in CORRECTABLE else value for name, value in changes.items()
    }
    was = {name: record.get(name) for name in changes}
    details = {"record": record_id, "changes": checked, "was": was, "by": by, "reason": reason}
    return store.log(AMENDMENT, details, event_id=event_id)


def complete_id(store: Store, start: str) -> str:
    """The id that begins so. Raises InputError if several do."""
    start = printable(start).lower()
    events = list(store.select("WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", start)) if len(start) >= 8 else []
    if len(events) > 1:
        raise InputError(f"several ids begin with {start!r}; `results --json` gives them whole")
    return events[0].id if events else start


def find_record(store: Store, record_id: str) -> StoredRecord:
    event = store.find(record_id)
    if event is None or event.kind != RECORD:
        raise InputError(f"there is no record with the id {record_id!r}", "no_record")
    return as_record(store, event)


def as_record(store: Store, event: Event) -> StoredRecord:
    clause = (
        "INDEXED BY by_amended WHERE kind = 'amendment' AND json_extract(details, '$.record') = ? "
        "ORDER BY sequence"
    )
    return _apply(event, list(store.select(clause, event.id)))


def all_records(store: Store, *, brief: bool = False) -> Iterator[StoredRecord]:
    """Oldest first. A `brief` one lacks its explanation and capture, which take most of the time to read."""
    for event, amended in _scan(store, ("explanation", "capture") if brief else ()):
        yield as_record(store, event) if amended else _apply(event, [])


def all_records_as_json(store: Store) -> Iterator[str]:
    """`all_records`, several times faster: most need no parsing, as they are stored as JSON."""
    for event, amended in _scan(store):
        if amended:
            yield json.dumps(as_record(store, event))
        else:
            yield f'{json.dumps(event.stamp())[:-1]}, {event.text[1:-1]}, "amendments": []}}'


def recent_records(store: Store, limit: int) -> list[StoredRecord]:
    """Newest first."""
    events = list(store.select("WHERE kind = 'record' ORDER BY sequence DESC LIMIT ?", limit))
    return [as_record(store, event) for event in events]


def subject_records(store: Store, subject: str) -> Iterator[StoredRecord]:
    """Oldest first, counting records that an amendment moved to or from this subject."""
    tested = (
        "SELECT sequence FROM events INDEXED BY by_subject "
        "WHERE kind = 'record' AND json_extract(details, '$.subject') = ?1"
    )
    moved = (
        "SELECT sequence FROM events WHERE id IN (SELECT json_extract(details, '$.record') FROM events "
        "WHERE kind = 'amendment' AND json_extract(details, '$.changes.subject') = ?1)"
    )
    for event in store.select(f"WHERE sequence IN ({tested} UNION {moved}) ORDER BY sequence", subject):
        if (record := as_record(store, event))["subject"] == subject:
            yield record


def lot_expiry(store: Store, assay: str, lot: str) -> date | None:
    """The expiry last given for this lot."""
    clause = (
        "INDEXED BY by_lot WHERE kind = 'record' AND json_extract(details, '$.expiry') IS NOT NULL "
        "AND json_extract(details, '$.lot') = ? AND json_extract(details, '$.assay') = ? "
        "ORDER BY sequence DESC LIMIT 1"
    )
    event = next(store.select(clause, lot, assay), None)
    return date.fromisoformat(event.details["expiry"]) if event else None


def _scan(store: Store, without: Sequence[str] = ()) -> Iterator[tuple[Event, bool]]:
    amended = {event.details["record"] for event in store.events(AMENDMENT)}
    for event in store.events(RECORD, without):
        yield event, event.id in amended
    store.check_end()


def _apply(event: Event, amendments: list[Event]) -> StoredRecord:
    record: StoredRecord = {**event.stamp(), **event.details, "amendments": []}
    for amendment in amendments:
        details = amendment.details
        del details["record"]
        record |= details["changes"]
        record["amendments"].append(amendment.stamp() | details)
    return record
