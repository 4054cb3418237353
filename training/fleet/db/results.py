"""The table of results. It is worked out from the events and reviews, in whatever order they came."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, select, true

from models.records.details import KINDS, DriftAlarm
from models.records.event import AMENDMENT, RECORD
from models.records.identity import code_key
from models.records.message import Name
from models.records.stored import Amendment, CurrentRecord
from training.fleet.db.database import in_batches, insert_new, now_text
from training.fleet.db.history import History, Kind, load_histories
from training.fleet.db.schema import IS_DOUBTFUL, devices, doubts, events, results, same_subjects

_COPIED = [column.name for column in results.c if column.name in CurrentRecord.__struct_fields__]


class Result(NamedTuple):
    """A record as it stands in the fleet. Most fields are columns of the table."""

    record: CurrentRecord
    device: str
    site: str
    person: str
    received: str
    changed: str
    amended: bool
    in_doubt: bool
    decided_by: str | None
    delivery: str | None
    diagnosis: str | None
    diagnosed_by: str | None
    diagnosis_in_doubt: bool


def load_results(connection: Connection, chosen: ColumnElement[bool]) -> Iterator[Result]:
    """In the order of arrival. `chosen` is a condition on the table."""
    query = (
        select(results.c.id, devices.c.name, *results.c[Result._fields[2:-1]], IS_DOUBTFUL.label("doubtful"))
        .join(devices)
        .where(chosen)
    )
    for rows in in_batches(connection.execute(query.order_by(results.c.number)).all()):
        histories = load_histories(connection, [row.id for row in rows])
        for identity, *columns in rows:
            yield Result(histories[identity].record, *columns)


def person_key(site: str, subject: str) -> str:
    """Equal codes at two sites are two people."""
    return f"{site}\t{code_key(subject)}"


def record_of(kind: str, identity: str, details: str) -> str | None:
    """The id of the record that an event is, or amends."""
    if kind == AMENDMENT:
        with suppress(ValueError):
            return Amendment.from_text(details).record
    return identity if kind == RECORD else None


def add_doubts(connection: Connection, device: int, kind: str, details: str) -> list[str]:
    """Returns the ids of the records that this event puts in doubt."""
    with suppress(ValueError):
        if kind == KINDS[DriftAlarm]:
            records = msgspec.convert(DriftAlarm.from_text(details).in_doubt, list[Name])
            insert_new(connection, doubts, [{"record": record, "device": device} for record in records])
            return list(records)
    return []


def lock_results(connection: Connection, device: int | None = None) -> None:
    """Holds off other changes to one device's results, or to all, until the transaction ends."""
    chosen = true() if device is None else devices.c.number == device
    connection.execute(select(devices.c.number).where(chosen).order_by(devices.c.number).with_for_update())


def refresh_results(connection: Connection, record_ids: Iterable[str], *, is_change: bool = True) -> None:
    """Call this, under the lock, after storing anything that is about these records."""
    for batch in in_batches(sorted(set(record_ids))):
        histories = sorted(load_histories(connection, batch).values(), key=lambda item: item.arrival.number)
        keys = {code_key(history.on_device.subject) for history in histories}
        same = {
            person_key(row.site, row.subject_key): person_key(row.first_site, row.first_subject)
            for row in connection.execute(select(same_subjects).where(same_subjects.c.subject_key.in_(keys)))
        }
        doubted = set(map(tuple, connection.execute(select(doubts).where(doubts.c.record.in_(batch)))))
        changed = {"changed": now_text()} if is_change else {}
        connection.execute(results.delete().where(results.c.id.in_(batch)))
        insert_new(connection, results, [_row(history, same, doubted) | changed for history in histories])


def rebuild_results(connection: Connection) -> None:
    """After an upgrade, which may read what the release before could not."""
    for table in (results, doubts):
        table.drop(connection, checkfirst=True)
        table.create(connection)
    for row in connection.execute(select(events).where(events.c.kind == KINDS[DriftAlarm])).all():
        add_doubts(connection, row.device, row.kind, row.details)
    unread = select(events).where(events.c.kind == AMENDMENT, events.c.record.is_(None))
    for row in connection.execute(unread).all():
        record = record_of(row.kind, row.id, row.details)
        connection.execute(events.update().where(events.c.number == row.number).values(record=record))
    is_record = events.c.kind == RECORD
    undated = events.update().where(is_record, events.c.received.is_(None))
    connection.execute(undated.values(received=now_text()))
    refresh_results(
        connection, connection.scalars(select(events.c.id).where(is_record)).all(), is_change=False
    )


def _row(history: History, same: dict[str, str], doubted: set[tuple[object, ...]]) -> dict[str, object]:
    record, arrival, decision, diagnosis = (
        history.record,
        history.arrival,
        history.decision,
        history.diagnosis,
    )
    person, key = person_key(arrival.site, record.subject), code_key(record.subject)
    former = {
        code_key(side.subject)
        for item in record.amendments
        for side in (item.was, item.changes)
        if side.subject
    }
    return {name: getattr(record, name) for name in _COPIED} | {
        "number": arrival.number,
        "device": arrival.device,
        "site": arrival.site,
        "received": arrival.received,
        "changed": max([arrival.received or "", *(entry.time for entry in history.entries)]),
        "subject_key": key,
        "person": same.get(person, person),
        "former_keys": "".join(f"\t{item}\t" for item in sorted(former - {key})) or None,
        "operator_key": code_key(record.operator),
        "lot_key": code_key(record.lot),
        "amended": any(entry.kind == Kind.CORRECTION for entry in history.entries),
        "in_doubt": any((record.id, device) in doubted for device in history.holders),
        "decided_by": history.decided.by if history.decided else None,
        "decision_time": decision.time if decision else None,
        "delivery": decision.delivery if decision else None,
        "diagnosis": diagnosis.text if diagnosis else None,
        "diagnosed_by": diagnosis.by if diagnosis else None,
        "sheet_row": diagnosis.sheet_row if diagnosis else None,
    }
