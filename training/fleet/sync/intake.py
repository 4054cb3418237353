"""Taking a device's packet. The server and the stick both come here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Row, select

from models.protocol.messages import SyncRequest
from models.protocol.packets import (
    MAX_EVENTS,
    TO_FLEET,
    Address,
    Channel,
    Opened,
    PacketError,
    read_address,
)
from training.fleet.db.database import insert_new, now_text
from training.fleet.db.samples import new_samples
from training.fleet.db.schema import devices, samples
from training.fleet.folder import Fleet
from training.fleet.sync.chain import follow_chain
from training.fleet.sync.events import store_events
from training.fleet.sync.replies import promise_receipts

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Caller:
    device: Row[Any]
    channel: Channel


@dataclass(frozen=True)
class Received:
    request: SyncRequest  # all of its events are on disk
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


def receive(fleet: Fleet, caller: Caller, opened: Opened, route: str) -> Received:
    """Stores a sync request in one transaction; storing it again changes nothing. Raises PacketError."""
    request = _read_request(opened)
    sample_rows = _sample_rows(fleet, opened.attachments)
    own, address = devices.c.number == caller.device.number, caller.channel.address
    with fleet.database.writing() as connection:
        device = connection.execute(select(devices).where(own).with_for_update()).one()
        # Again under the lock, since two may claim one enrolment at once, or it may just have been replaced.
        _require_member(device, address)
        if device.join_key != caller.device.join_key:
            raise PacketError(f"it is sealed with a key that {device.name} no longer uses", "old_key")
        insert_new(connection, samples, sample_rows)
        follow_chain(connection, device, request)
        new_results = store_events(connection, device, request.events)
        # The keys follow any request, or a device that had lost count could never read the reply that corrects it.
        news = {"public_key": address.device_key, "key_number": max(device.key_number, address.key_number)}
        if route == "stick":
            news |= promise_receipts(device, request)
        if request.number > device.heard:
            news |= {
                "heard": request.number,
                "unsent_from": request.unsent_from,
                "status": request.status.to_json(),
                "last_contact": now_text(),
                "route": route,
            }
        connection.execute(devices.update().where(own).values(news))
    return Received(request, new_results)


def _read_request(opened: Opened) -> SyncRequest:
    """The seal shows who sent it, not that the sender is sound."""
    try:
        request = SyncRequest.from_json(opened.message)
        if max(len(request.events), len(request.links)) > MAX_EVENTS:
            raise ValueError("too many events")
        for event in request.events:
            # The device writes plain ASCII, which any database can hold.
            text = event.text + event.time
            if not (_UUID.fullmatch(event.id) and text.isascii() and text.isprintable()):
                raise ValueError("an event's id or details")
            datetime.fromisoformat(event.time)
    except ValueError as error:
        raise PacketError(f"its sync request is malformed ({error})", "damaged") from error
    return request


def _sample_rows(fleet: Fleet, attachments: Sequence[bytes]) -> list[dict[str, object]]:
    """This is the slow part, so it is done outside the transaction."""
    with fleet.database.reading() as connection:
        if not (new := new_samples(connection, attachments)):
            return []
    from training.fleet.review.similar_cases import outlines

    return [
        {"digest": digest, "data": data, "outline": outline}
        for (digest, data), outline in zip(new.items(), outlines(list(new.values())), strict=True)
    ]


def _require_member(device: Row[Any], address: Address) -> None:
    if device.revoked:
        raise PacketError(f"it is from {device.name}, which is revoked", "revoked")
    if device.public_key not in (None, address.device_key):
        raise PacketError(
            f"another device has joined as {device.name}; each needs its own file from `fleet enrol`", "taken"
        )
