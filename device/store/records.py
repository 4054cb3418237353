"""Records as users see them: what was stored at the test, with its amendments applied."""

import json
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from device.identifiers import checked_code
from device.store.store import Store
from models.errors import InputError
from models.io.console import printable
from models.records.details import KINDS, DriftAlarm
from models.records.event import AMENDMENT, RECORD, Event
from models.records.identity import code_key
from models.records.stored import (
    FINDING_ONLY,
    Amendment,
    AppliedAmendment,
    Changes,
    CurrentRecord,
    apply_amendments,
)

_CODES = ("subject", "operator", "lot")
_split_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_record = msgspec.json.Decoder(CurrentRecord).decode


def amend(
    store: Store, record_id: str, changes: Changes, *, by: str, reason: str, event_id: str | None = None
) -> Event:
    """Raises InputError for an unknown record or a bad code. Repeating an `event_id` adds nothing."""
    record, given = find_record(store, record_id), changes.given()
    checked = replace(changes, **{name: checked_code(name, given[name]) for name in _CODES if name in given})
    was = Changes(**{name: getattr(record, name) for name in given})
    amendment = Amendment(
        record=record_id, changes=checked, was=was, by=by, reason=reason, follows=record.amendment_ids()
    )
    return store.append(amendment, event_id=event_id)


def complete_id(store: Store, start: str) -> str:
    """The id that begins so. Raises InputError if several do."""
    start = printable(start).lower()
    events = list(store.select("WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", start)) if len(start) >= 8 else []
    if len(events) > 1:
        raise InputError(f"several ids begin with {start!r}; `results --json` gives them whole")
    return events[0].id if events else start


def find_record(store: Store, record_id: str) -> CurrentRecord:
    event = store.find(record_id)
    if event is None or event.kind != RECORD:
        raise InputError(f"there is no record with the id {record_id!r}", "no_record")
    return as_record(store, event)


def as_record(store: Store, event: Event) -> CurrentRecord:
    clause = (
        "INDEXED BY by_amended WHERE kind = 'amendment' AND json_extract(details, '$.record') = ? "
        "ORDER BY sequence"
    )
    record = apply_amendments(event, map(AppliedAmendment.from_event, store.select(clause, event.id)))
    is_named = any(store.select("WHERE kind = 'drift_alarm' AND instr(details, ?)", event.id))
    return replace(record, in_doubt=True) if is_named else record


def all_records(store: Store, *, brief: bool = False) -> Iterator[CurrentRecord]:
    """Oldest first. A `brief` one is for a listing: it may lack the details that take most of the time to read."""
    for event, changed in _scan(store, ("explanation", "capture", "drift") if brief else ()):
        if changed:
            yield as_record(store, event)
        else:
            yield _read_briefly(event) if brief else apply_amendments(event)


def all_records_as_json(store: Store) -> Iterator[str]:
    """The JSON of `all_records`, several times faster, since most values can be copied as they are stored."""
    defaults = {
        field.name: field.default
        for field in msgspec.structs.fields(CurrentRecord)
        if not field.required and field.default is not msgspec.UNSET
    }
    for event, changed in _scan(store):
        if changed:
            yield json.dumps(as_record(store, event).to_json())
        else:
            fields = _split_fields(event.text)
            if fields.pop(FINDING_ONLY, None):
                del fields["label"]
            yield msgspec.json.encode(event.stamp() | defaults | fields).decode()


def recent_records(store: Store, limit: int) -> list[CurrentRecord]:
    """Newest first."""
    events = list(store.select("WHERE kind = 'record' ORDER BY sequence DESC LIMIT ?", limit))
    return [as_record(store, event) for event in events]


def subject_records(store: Store, subject: str) -> Iterator[CurrentRecord]:
    """Oldest first, counting records that an amendment moved to or from this subject."""
    key = code_key(subject)
    clause = "WHERE sequence IN (SELECT record FROM subjects WHERE key = ?) ORDER BY sequence"
    for event in store.select(clause, key):
        if code_key((record := as_record(store, event)).subject) == key:
            yield record


def _read_briefly(event: Event) -> CurrentRecord:
    """In one step, which drops the fields that this release does not know."""
    record = _decode_record(msgspec.json.encode(event.stamp())[:-1] + b"," + event.text[1:].encode())
    return replace(record, label=None) if f'"{FINDING_ONLY}":true' in event.text else record


def _scan(store: Store, without: Sequence[str] = ()) -> Iterator[tuple[Event, bool]]:
    """Each record's event, and whether it needs `as_record`, as when a later event has changed it."""
    changed = {Amendment.from_text(event.text).record for event in store.events(AMENDMENT)}
    for event in store.events(KINDS[DriftAlarm]):
        changed.update(DriftAlarm.from_text(event.text).in_doubt)
    for event in store.events(RECORD, without):
        yield event, event.id in changed or "\\ud" in event.text  # msgspec refuses half a surrogate pair
    store.check_end()
