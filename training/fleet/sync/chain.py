"""Following each device's hash chain, which shows a restored device, a copied card or a restored host.

A chain that branches means that the device went back. Two branches that both grow mean two cards. A hash that a device
names and the fleet lacks is a gap, which the device is asked to fill.
"""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, func, select

from models.protocol.messages import Gap, Link, SyncRequest
from models.records.details import KINDS, Enrolled
from training.fleet.db.database import insert_new, now_text
from training.fleet.db.schema import devices, events, gaps, links, notices

_MAX_GAPS = 50  # in one reply


class Notice(StrEnum):
    FORKED = "forked"
    CLONED = "cloned"
    HOST_RESTORED = "host_restored"
    SEND_ALL = "send_all"  # as HOST_RESTORED, for a device that sends no hashes and so cannot fill a gap


def follow_chain(connection: Connection, device: Row[Any], request: SyncRequest) -> None:
    """Call this under the device's lock, before the request's events are stored."""
    unchecked = device.unchecked_through or 0
    if any(link.sequence == 1 for link in request.links):  # a new card, or one that sends everything again
        unchecked = 0
    unchecked = max(unchecked, request.first_sequence - 1)
    if request.links or request.acknowledged:
        _add_links(connection, device, request, unchecked)
    else:
        unchecked = _check_sequences(connection, device.number, request, unchecked)
    connection.execute(
        devices.update().where(devices.c.number == device.number).values(unchecked_through=unchecked)
    )


def note(connection: Connection, device: int, notice: Notice) -> None:
    """It comes back if it was dismissed."""
    connection.execute(notices.delete().where(notices.c.device == device, notices.c.kind == notice))
    connection.execute(notices.insert().values(device=device, kind=notice, time=now_text()))


def has_forked(connection: Connection, device: int) -> bool:
    query = select(notices).where(notices.c.device == device, notices.c.kind == Notice.FORKED)
    return connection.execute(query).first() is not None


def open_gaps(connection: Connection, device: Row[Any]) -> tuple[Gap, ...]:
    query = select(gaps).where(gaps.c.device == device.number).order_by(gaps.c.sequence.desc())
    if not (found := connection.execute(query.limit(_MAX_GAPS)).all()):
        return ()
    held = Counter(connection.scalars(select(links.c.sequence).where(links.c.device == device.number)))
    first = (device.unchecked_through or 0) + 1

    def since(sequence: int) -> int:
        # Above a fork, what the fleet holds may be of the other branch.
        if forks := [at for at, count in held.items() if count > 1 and at <= sequence]:
            return int(min(forks))
        return first if sequence in held else max([first, *(at + 1 for at in held if at < sequence)])

    return tuple(Gap(sequence=gap.sequence, hash=gap.hash.hex(), since=since(gap.sequence)) for gap in found)


def _add_links(connection: Connection, device: Row[Any], request: SyncRequest, unchecked: int) -> None:
    own, own_gaps = links.c.device == device.number, gaps.c.device == device.number
    newest = request.acknowledged
    named = {link.previous: link.sequence - 1 for link in request.links}
    named |= {newest.hash: newest.sequence} if newest else {}
    asked = [bytes.fromhex(name) for name in (*named, *(link.hash for link in request.links))]
    known = {
        item.hex() for item in connection.scalars(select(links.c.hash).where(own, links.c.hash.in_(asked)))
    }
    waiting = {row.hash.hex(): row.sequence for row in connection.execute(select(gaps).where(own_gaps))}
    if new := [link for link in request.links if link.hash not in known]:
        is_late = any(sequence >= new[0].sequence for sequence in waiting.values())
        _check_branch(connection, device, new, is_late)
        rows = [
            {"device": device.number, "sequence": link.sequence}
            | {"hash": bytes.fromhex(link.hash), "previous": bytes.fromhex(link.previous)}
            for link in new
        ]
        insert_new(connection, links, rows)
        connection.execute(gaps.delete().where(own_gaps, gaps.c.hash.in_([row["hash"] for row in rows])))
        known.update(link.hash for link in new)
    missing = {name: at for name, at in named.items() if name not in known and at > unchecked}
    gap_rows = [
        {"device": device.number, "hash": bytes.fromhex(name), "sequence": at} for name, at in missing.items()
    ]
    insert_new(connection, gaps, gap_rows)
    # A device that has just enrolled may have had its receipts under another name.
    is_joining = any(event.kind == KINDS[Enrolled] for event in request.events)
    if newest and newest.hash in missing.keys() - waiting.keys() and not is_joining:
        note(connection, device.number, Notice.HOST_RESTORED)


def _check_branch(connection: Connection, device: Row[Any], new: Sequence[Link], is_late: bool) -> None:
    """`is_late` if the links fill a gap, and so say nothing of which branch is in use."""
    beside = select(*links.c["sequence", "previous"]).where(
        links.c.device == device.number, links.c.sequence.between(max(new[0].sequence, 2), new[-1].sequence)
    )
    taken = {(row.sequence, row.previous.hex()) for row in connection.execute(beside)}
    if any((link.sequence, link.previous) in taken for link in new):
        note(connection, device.number, Notice.FORKED)
    elif not is_late and has_forked(connection, device.number):
        parent = bytes.fromhex(new[0].previous)
        is_known = select(links.c.sequence).where(links.c.device == device.number, links.c.hash == parent)
        if parent != device.tip and connection.scalar(is_known):
            note(connection, device.number, Notice.CLONED)
    if not is_late:
        tip = bytes.fromhex(new[-1].hash)
        connection.execute(devices.update().where(devices.c.number == device.number).values(tip=tip))


def _check_sequences(connection: Connection, device: int, request: SyncRequest, unchecked: int) -> int:
    """For release 0.2.0, which sends no hashes. Returns how far its sequences now reach without a break."""
    highest = connection.scalar(select(func.max(events.c.sequence)).where(events.c.device == device))
    if highest and (request.unsent_from or 0) > highest + 1:
        note(connection, device, Notice.SEND_ALL)
    if request.events and request.events[0].sequence <= unchecked + 1:
        return max(unchecked, request.events[-1].sequence)
    return unchecked
