"""A sync with a USB stick, which may be blank, full, stale or shared."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from device.sync.recovery import is_own
from device.sync.session import Session, count_records, time_of
from device.updates.fleet_models import MAX_FILE_BYTES
from models.protocol.messages import SyncReply, SyncRequest
from models.protocol.packets import MAX_PACKET_BYTES, TO_DEVICE, TO_FLEET, Channel, PacketError
from models.protocol.stick import Stick
from models.records.details import Enrolled
from models.records.message import Message

M = TypeVar("M", bound=Message)


def sync_with_stick(session: Session, mount: Path, *, everything: bool) -> None:
    stick = Stick(mount, session.enrolment.fleet)
    written = _take_reply(session, stick)

    def read_file(name: str, offset: int) -> Iterator[bytes]:
        data = stick.read(stick.repository / name, MAX_FILE_BYTES)
        if data is None:
            raise FileNotFoundError(name)
        yield data[offset:]

    if stick.repository.is_dir():
        # A clock that nothing vouches for may be decades out either way, so it has no say in what has expired.
        own = session.store.clock.now()
        session.update(read_file, max(own.utc, written) if own.trusted else written)
        session.take_time(written)
    try:
        _put_results(session, stick, everything)
    except OSError as error:
        session.summary.problems.append(
            f"not everything could be written to the stick ({error.strerror}); the rest waits on the device"
        )


def _take_reply(session: Session, stick: Stick) -> datetime:
    """Returns the time at which the host wrote the stick, or 1970 if that is not known."""
    own = session.enrolment
    path = stick.reply(own.device)
    if reply := _open(session.channel, stick, path, TO_DEVICE, SyncReply):
        session.take_reply(reply)
    elif _is_newcomer(session):
        # Anyone with the enrolment file could have sealed this one, so it is never a receipt.
        reply = _open(
            Channel.at_device(replace(own, device_key=own.join_key)), stick, path, TO_DEVICE, SyncReply
        )
    return time_of(reply) if reply else datetime.fromtimestamp(0, UTC)


def _is_newcomer(session: Session) -> bool:
    """Whether the fleet has yet to acknowledge the enrolment."""
    joined = session.store.newest(Enrolled)
    query = "SELECT 1 FROM unsent WHERE sequence = ?"
    return bool(joined and list(session.store.query(query, joined.event.sequence)))


def _put_results(session: Session, stick: Stick, everything: bool) -> None:
    stick.tidy()
    carried = _keep_useful_packets(session, stick, everything)
    for packet, events in session.requests(everything=everything, leave_out=carried):
        stick.add_packet(session.enrolment.device, session.notes.number, packet)
        session.summary.carried += count_records(events)
        del packet  # it may hold a large photo, and so may the next


def _keep_useful_packets(session: Session, stick: Stick, everything: bool) -> set[str]:
    """Deletes this device's packets that are damaged or acknowledged. Returns the unsent events in the others."""
    waiting = session.store.query("SELECT id FROM events JOIN unsent USING (sequence)")
    unsent = {row[0] for row in waiting}
    carried: set[str] = set()
    for path in stick.packets(session.enrolment.device):
        request = _open(session.channel, stick, path, TO_FLEET, SyncRequest)
        if request and not is_own(session.store, request):
            continue  # a copy of this card wrote it, or this device did before it was restored
        events = [event for event in request.events if event.id in unsent] if request else []
        session.summary.carried += count_records(events)
        carried.update(event.id for event in events)
        # What `--all` wrote is for a fleet that has lost it, whatever was once acknowledged.
        is_awaited = request and request.again and not everything
        if not (events or is_awaited) and path.is_file():
            path.unlink()
    return carried


def _open(channel: Channel, stick: Stick, path: Path, direction: bytes, kind: type[M]) -> M | None:
    """None for what is missing, forged, damaged or under an earlier key. The cost is only sending again."""
    with suppress(OSError, PacketError, ValueError):
        return kind.from_json(channel.open(direction, stick.read(path, MAX_PACKET_BYTES) or b"").message)
    return None
