"""What a device and its fleet say inside a packet. docs/fleet-formats.md describes the exchange."""

from typing import Literal

from models.records.event import Event
from models.records.message import Count, Message, Name


class AssayStatus(Message, frozen=True, kw_only=True):
    model: Name | None
    control_passed: bool | None
    control_time: str | None


class DeviceStatus(Message, frozen=True, kw_only=True):
    software: Name
    emulated: bool
    clock_trusted: bool
    free_mb: Count
    assays: dict[Name, AssayStatus]


class SyncRequest(Message, frozen=True, kw_only=True):
    """From a device. The records' raw samples are the packet's attachments."""

    kind: Literal["report"] = "report"
    number: Count  # rises with each packet; the fleet takes the status from the highest only
    again: bool  # from `sync --all`
    unsent_from: Count | None  # the sequence of the oldest event that has no receipt
    status: DeviceStatus
    events: list[Event]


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


class SyncReply(Message, frozen=True, kw_only=True):
    """To a device. Until it has joined, a reply on a stick holds only the time."""

    time: int  # the host's, in Unix seconds
    serial: int = 0  # of the signed repository
    heard: int = 0  # the highest request number that the fleet has stored
    decisions: tuple[Decision, ...] = ()
    stored: tuple[str, ...] = ()  # the receipt: ids of events that are on the host's disk
