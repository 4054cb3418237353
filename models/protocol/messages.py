"""What a device and its fleet say inside a packet. docs/fleet-formats.md describes the exchange."""

from typing import Annotated, Literal

from msgspec import Meta

from models.records.event import Event
from models.records.message import Count, Message, Name
from models.records.stored import Changes

Hash = Annotated[str, Meta(pattern="^[0-9a-f]{64}\\Z")]


class AssayStatus(Message, frozen=True, kw_only=True):
    model: Name | None
    control_passed: bool | None
    control_time: str | None
    drift: str | None = None  # the alarm's message, while results are withheld


class DeviceStatus(Message, frozen=True, kw_only=True):
    software: Name
    emulated: bool
    clock_trusted: bool
    free_mb: Count
    assays: dict[Name, AssayStatus]
    bundle_format: Count | None = None  # the newest that it reads; 0.2.0 does not say
    takes_software: bool = False  # whether it is set up to install what the fleet signs


class Link(Message, frozen=True, kw_only=True):
    """An event's place in its device's hash chain."""

    sequence: Count
    hash: Hash
    previous: Hash


class SyncRequest(Message, frozen=True, kw_only=True):
    """From a device. The records' raw samples are the packet's attachments."""

    kind: Literal["report"] = "report"
    number: Count  # rises with each packet; the fleet takes the status from the highest only
    again: bool  # from `sync --all`
    unsent_from: Count | None  # the sequence of the oldest event that has no receipt
    status: DeviceStatus
    events: list[Event]
    links: tuple[Link, ...] = ()  # one for each event; release 0.2.0 sends none
    acknowledged: Link | None = None  # the newest event that has a receipt
    first_sequence: Count = 0  # earlier events belong to another fleet
    cursor: Name | None = None  # how far the device has taken the fleet's `Corrections`


class FetchRequest(Message, frozen=True, kw_only=True):
    """Asks for part of a file in the TUF repository."""

    kind: Literal["fetch"] = "fetch"
    name: str
    offset: Count


class Decision(Message, frozen=True, kw_only=True):
    id: str  # the device logs its amendment under this id
    record: str
    text: str | None
    by: str


class Gap(Message, frozen=True, kw_only=True):
    """An event that the fleet lacks. It may lack those before it too, back to the sequence `since`."""

    sequence: Count
    hash: Hash
    since: Count


class Correction(Message, frozen=True, kw_only=True):
    """How an amended record stands in the fleet."""

    record: str
    changes: Changes
    amendments: tuple[str, ...]  # the ids of all that the fleet has


class Corrections(Message, frozen=True, kw_only=True):
    """The records that were amended between two cursors. A restored device has an old cursor, so it catches up."""

    since: str | None
    through: str
    records: tuple[Correction, ...]


class SyncReply(Message, frozen=True, kw_only=True):
    """To a device. Until it has joined, a reply on a stick holds only the time."""

    time: int  # the host's, in Unix seconds
    serial: int = 0  # of the signed repository
    heard: int = 0  # the highest request number that the fleet has stored
    decisions: tuple[Decision, ...] = ()
    stored: tuple[str, ...] = ()  # the receipt: ids of events that are on the host's disk
    gaps: tuple[Gap, ...] = ()
    corrections: Corrections | None = None
