"""Taking a device's packet, and writing the letter that goes back. The server and the stick both come here."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from models.protocol.packets import TO_DEVICE, TO_FLEET, Address, Channel, Opened, PacketError, read_address
from training.fleet.db.database import now_text
from training.fleet.db.schema import devices, events, reviews
from training.fleet.folder import Fleet
from training.fleet.releases import repository
from training.fleet.sync.events import prepare_samples, store_events
from training.fleet.sync.validation import read_report

MAX_RECEIPTS = 200_000
MAX_DECISIONS = 500


@dataclass(frozen=True)
class Caller:
    device: Row[Any]
    channel: Channel


@dataclass(frozen=True)
class Received:
    stored: list[str]  # the ids of the packet's events, all of which are on disk
    new_results: int


def identify(fleet: Fleet, start: bytes) -> Caller:
    """Who a packet claims to be from, judging by its header. Raises PacketError."""
    address = read_address(TO_FLEET, start)
    with fleet.database.reading() as connection:
        device = connection.execute(select(devices).where(devices.c.id == address.device)).first()
    if device is None:
        raise PacketError("it is from a device that is not enrolled", "unknown")
    _require_member(device, address)
    keys = fleet.keys.exchange_keys()
    if address.key_number < device.key_number or address.key_number not in keys:
        raise PacketError(f"it is sealed with a key that {device.name} no longer uses", "old_key")
    return Caller(device, Channel.at_fleet(address, keys[address.key_number], device.join_key))


def sealed_letter(fleet: Fleet, device: Row[Any], keys: dict[int, bytes]) -> bytes:
    """For a stick. Until a device has joined, only its enrolment file's key is known, which is told just the time."""
    address = Address(device.id, device.key_number, device.public_key or device.join_key)
    letter = write_letter(fleet, device.number) if device.public_key else {"time": int(time.time())}
    return Channel.at_fleet(address, keys[device.key_number], device.join_key).seal(TO_DEVICE, letter)


def receive(fleet: Fleet, caller: Caller, opened: Opened, route: str) -> Received:
    """Stores a report in one transaction; storing it again changes nothing. Raises PacketError."""
    report = read_report(opened.message)
    sample_rows = prepare_samples(fleet.database, opened.attachments)
    own, address = devices.c.number == caller.device.number, caller.channel.address
    with fleet.database.writing() as connection:
        device = connection.execute(select(devices).where(own).with_for_update()).one()
        # Again under the lock, since two may claim one enrolment at once, or it may just have been replaced.
        _require_member(device, address)
        if device.join_key != caller.device.join_key:
            raise PacketError(f"it is sealed with a key that {device.name} no longer uses", "old_key")
        new_results = store_events(connection, device.number, report.events, sample_rows)
        # The keys follow any report, or a device that had lost count could never read the letter that mends that.
        news = {"public_key": address.device_key, "key_number": max(device.key_number, address.key_number)}
        if report.number > device.heard:
            news |= {
                "heard": report.number,
                "unsent_from": report.unsent_from,
                "status": report.status,
                "last_contact": now_text(),
                "route": route,
            }
        connection.execute(devices.update().where(own).values(news))
    return Received([event.id for event in report.events], new_results)


def write_letter(fleet: Fleet, device: int, stored: Sequence[str] | None = None) -> dict[str, Any]:
    """Without `stored`, the receipt covers all that the device may still be waiting on, so any stick will do."""
    with fleet.database.reading() as connection:
        heard, unsent_from = connection.execute(
            select(*devices.c["heard", "unsent_from"]).where(devices.c.number == device)
        ).one()
        # All of them each time, oldest first, so that letters which cross still leave the newest standing.
        decisions = connection.execute(
            select(*reviews.c["id", "record", "text"], reviews.c.reviewer.label("by"))
            .where(reviews.c.awaited_by == device)
            .order_by(reviews.c.number)
            .limit(MAX_DECISIONS)
        )
        return {
            "time": int(time.time()),
            "serial": repository.current(fleet.repository).serial,
            "heard": heard,
            "decisions": [row._asdict() for row in decisions],
            "stored": _stored_since(connection, device, unsent_from) if stored is None else stored,
        }


def _require_member(device: Row[Any], address: Address) -> None:
    if device.revoked:
        raise PacketError(f"it is from {device.name}, which is revoked", "revoked")
    if device.public_key not in (None, address.device_key):
        raise PacketError(
            f"another device has joined as {device.name}; each needs its own file from `fleet enrol`", "taken"
        )


def _stored_since(connection: Connection, device: int, sequence: int | None) -> Sequence[str]:
    if sequence is None:
        return []
    since = (events.c.device == device) & (events.c.sequence >= sequence)
    query = select(events.c.id).where(since).order_by(events.c.sequence).limit(MAX_RECEIPTS)
    return connection.scalars(query).all()
