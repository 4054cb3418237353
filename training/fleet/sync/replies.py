"""What the fleet tells a device: receipts, decisions, gaps and corrections."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from models.protocol.messages import Correction, Corrections, Decision, SyncReply, SyncRequest
from models.protocol.packets import TO_DEVICE, Address, Channel
from models.records.event import AMENDMENT, RECORD
from models.records.stored import Changes
from training.fleet.db.database import in_batches, now_text
from training.fleet.db.history import Delivery, load_histories
from training.fleet.db.schema import devices, events, results, reviews
from training.fleet.folder import Fleet
from training.fleet.releases import repository
from training.fleet.sync.chain import has_forked, open_gaps

MAX_RECEIPTS = 200_000
MAX_DECISIONS = 500
_RECEIPTS_LIFE = timedelta(days=30)


def sealed_reply(fleet: Fleet, device: Row[Any], keys: dict[int, bytes]) -> bytes:
    """For a stick. Until a device has joined, only its enrolment file's key is known, which is told just the time."""
    address = Address(device.id, device.key_number, device.public_key or device.join_key)
    reply = write_reply(fleet, device.number) if device.public_key else SyncReply(time=int(time.time()))
    return Channel.at_fleet(address, keys[device.key_number], device.join_key).seal(
        TO_DEVICE, reply.to_json()
    )


def write_reply(fleet: Fleet, number: int, request: SyncRequest | None = None) -> SyncReply:
    """Without a `request`, it covers all that any copy of the device may be waiting for, so any stick will do."""
    with fleet.database.reading() as connection:
        device = connection.execute(select(devices).where(devices.c.number == number)).one()
        stored = [event.id for event in request.events] if request else _receipts(connection, device)
        return SyncReply(
            time=int(time.time()),
            serial=repository.current(fleet.repository).serial,
            heard=device.heard,
            decisions=_decisions(connection, number),
            stored=tuple(stored),
            gaps=open_gaps(connection, device),
            corrections=_corrections(connection, number, request.cursor if request else None),
        )


def promise_receipts(device: Row[Any], request: SyncRequest) -> dict[str, object]:
    """Changes to the device's row, so that every stick answers this request for a while.

    The device's newest request cannot say what is wanted: a copy of its card may still wait for older receipts.
    """
    promised = _promised_from(device)
    if request.unsent_from is None or (promised is not None and promised < request.unsent_from):
        return {}
    return {"receipts_from": request.unsent_from, "receipts_until": now_text(_RECEIPTS_LIFE)}


def _promised_from(device: Row[Any]) -> int | None:
    return device.receipts_from if (device.receipts_until or "") > now_text() else None


def _receipts(connection: Connection, device: Row[Any]) -> Sequence[str]:
    if not (wanted := [at for at in (device.unsent_from, _promised_from(device)) if at is not None]):
        return []
    query = select(events.c.id).where(events.c.device == device.number, events.c.sequence >= min(wanted))
    return connection.scalars(query.order_by(events.c.sequence).limit(MAX_RECEIPTS)).all()


def _decisions(connection: Connection, device: int) -> tuple[Decision, ...]:
    """All of them each time, oldest first, so that replies which cross still leave the newest standing."""
    wanted = reviews.c.awaited_by == device
    if has_forked(connection, device):  # what one card refused may be about a test that the other has
        refused = select(results.c.id).where(
            results.c.device == device, results.c.delivery.in_([Delivery.REFUSED, Delivery.TOLD])
        )
        histories = load_histories(connection, connection.scalars(refused.limit(MAX_DECISIONS // 2)).all())
        wanted |= reviews.c.number.in_([item.decision.review for item in histories.values() if item.decision])
    query = select(reviews).where(wanted).order_by(reviews.c.number).limit(MAX_DECISIONS)
    return tuple(
        Decision(id=row.id, record=row.record, text=row.text, by=row.reviewer)
        for row in connection.execute(query)
    )


def _corrections(connection: Connection, device: int, cursor: str | None) -> Corrections | None:
    # The digest tells a cursor from before the host was restored, whose number has since been used again.
    marks = select(*events.c["number", "digest"])
    if not (newest := connection.execute(marks.order_by(events.c.number.desc()).limit(1)).first()):
        return None
    number = (cursor or "").partition(".")[0]
    after = int(number) if number.isdecimal() and int(number) <= newest.number else 0
    seen = connection.execute(marks.where(events.c.number == after)).first()
    if not seen or _cursor(seen) != cursor:
        after, cursor = 0, None
    amended = select(events.c.record).where(events.c.kind == AMENDMENT, events.c.number > after)
    held = select(events.c.record).where(events.c.kind == RECORD, events.c.device == device)
    corrections = []
    for batch in in_batches(connection.scalars(amended.intersect(held)).all()):
        for identity, history in load_histories(connection, batch).items():
            names = {name for amendment in history.amendments for name in amendment.changes.given()}
            changes = Changes(**{name: getattr(history.on_device, name) for name in names})
            corrections.append(Correction(record=identity, changes=changes, amendments=tuple(history.heard)))
    return Corrections(since=cursor, through=_cursor(newest), records=tuple(corrections))


def _cursor(event: Row[Any]) -> str:
    return f"{event.number}.{event.digest.hex()}"
