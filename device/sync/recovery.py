"""The device's part in recovering from a restored backup, at either end, or from a copied card."""

from device.store import Store
from device.store.event import ChainedEvent
from device.store.records import as_record
from models.protocol.messages import Correction, Gap, Link, SyncRequest
from models.records.details import KINDS, Enrolled
from models.records.event import RECORD
from models.records.stored import Amendment, Changes


def link_of(event: ChainedEvent) -> Link:
    return Link(sequence=event.sequence, hash=event.hash.hex(), previous=event.previous.hex())


def holds(store: Store, link: Link | Gap) -> bool:
    event = next(store.select("WHERE sequence = ?", link.sequence), None)
    return event is not None and event.hash.hex() == link.hash


def is_own(store: Store, request: SyncRequest) -> bool:
    """Whether all that a request says is in this store's chain."""
    links = [*request.links, *filter(None, [request.acknowledged])]
    return all(holds(store, link) for link in links) and all(store.find(event.id) for event in request.events)


def newest_acknowledged(store: Store) -> Link | None:
    clause = "WHERE sequence NOT IN (SELECT sequence FROM unsent) ORDER BY sequence DESC LIMIT 1"
    return next(map(link_of, store.select(clause)), None)


def first_sequence(store: Store) -> int:
    """Where this fleet's part of the trail starts. What an earlier fleet acknowledged is not sent to this one."""
    first, fleet = 0, None
    for event in store.events(KINDS[Enrolled]):
        joined = Enrolled.from_text(event.text).fleet
        if fleet not in (None, joined):
            first = event.sequence
        fleet = joined
    return first


def restore(store: Store, correction: Correction) -> bool:
    """Makes a record stand as it does in the fleet. Returns whether that changed it."""
    event = store.find(correction.record)
    if event is None or event.kind != RECORD:
        return False
    record = as_record(store, event)
    if not {amendment.id for amendment in record.amendments} <= set(correction.amendments):
        return False  # the fleet has yet to hear of a change here, and will answer again when it has
    lost = {
        name: value for name, value in correction.changes.given().items() if getattr(record, name) != value
    }
    if lost:
        amendment = Amendment(
            record=record.id,
            changes=Changes(**lost),
            was=Changes(**{name: getattr(record, name) for name in lost}),
            by="fleet",
            reason="restored from the fleet",
            follows=correction.amendments,
            restores=True,
        )
        store.append(amendment)
    return bool(lost)
