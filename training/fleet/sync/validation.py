"""Checking what a device says. Its seal shows who sent it, not that the sender is sound."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from models.io.console import printable
from models.protocol.packets import MAX_EVENTS, PacketError
from models.records.record import Record
from models.records.samples import ASSAYS

CODES = ("subject", "operator", "lot")
MALFORMED = (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_TEXT = 500

T = TypeVar("T")


class Event(NamedTuple):
    id: str
    sequence: int
    kind: str
    time: str
    clock_trusted: bool
    details: str  # JSON, as the device stored it

    def digest(self) -> bytes:
        return hashlib.sha256(json.dumps(self).encode()).digest()[:16]


class Report(NamedTuple):
    number: int
    unsent_from: int | None
    status: dict[str, Any]
    events: list[Event]


def read_report(message: Mapping[str, Any]) -> Report:
    """Raises PacketError."""
    try:
        if message["kind"] != "report" or len(message["events"]) > MAX_EVENTS:
            raise ValueError("not a report, or too many events")
        unsent_from = message["unsent_from"]
        return Report(
            _count(message["number"]),
            None if unsent_from is None else _count(unsent_from),
            _status(message["status"]),
            [_event(item) for item in message["events"]],
        )
    except MALFORMED as error:
        raise PacketError(f"its report is malformed ({error!r})", "damaged") from error


def read_record(details: str) -> dict[str, Any]:
    """A record's fields, with what the pages and exports rely on checked. Raises one of MALFORMED."""
    record: dict[str, Any] = json.loads(details)
    Record.from_json(record)
    if record["assay"] not in ASSAYS or record["outcome"] not in ("result", "refer", "invalid", "fault"):
        raise ValueError("assay or outcome")
    for name in ("label", "code", "model", "sample"):
        _optional_text(record[name])
    for name in CODES:
        _text(record[name])
    probabilities = {} if record["probabilities"] is None else record["probabilities"]
    for name in probabilities:
        _text(name)
    numbers = [*probabilities.values(), record["certainty"], record["flow_l_min"]]
    if None in probabilities.values() or not all(
        number is None or math.isfinite(number) for number in numbers
    ):
        raise ValueError("numbers")
    _typed(record["simulated"], bool)
    _typed(record["message"], str).encode()
    if record["explanation"] is not None:
        _typed(record["explanation"]["summary"], str).encode()
    return record


def read_amendment(details: str) -> tuple[str, dict[str, Any]]:
    """The record's id, and the device's changes to it. Raises one of MALFORMED."""
    amendment = json.loads(details)
    changes = amendment["changes"]
    corrections: dict[str, Any] = {name: _text(changes[name]) for name in CODES if name in changes}
    if "void" in changes:
        corrections["void"] = bool(changes["void"])
    if "decision" in changes:  # free text, which must not cost the corrections beside it; blank takes it back
        corrections["decision"] = printable(str(changes["decision"] or "")).strip()[:_MAX_TEXT] or None
    return _text(amendment["record"]), corrections


def _event(item: Mapping[str, Any]) -> Event:
    # The device writes JSON in plain ASCII, which any database can hold.
    if not (_UUID.fullmatch(item["id"]) and item["text"].isascii() and item["text"].isprintable()):
        raise ValueError("an event's id or details")
    return Event(
        item["id"],
        _count(item["sequence"]),
        _text(item["kind"]),
        _time(item["time"]),
        _typed(item["clock_trusted"], bool),
        item["text"],
    )


def _status(status: Mapping[str, Any]) -> dict[str, Any]:
    assays = {
        assay: {
            "model": _optional_text(facts["model"]),
            "control_passed": None if facts["control_time"] is None else bool(facts["control_passed"]),
            "control_time": None if facts["control_time"] is None else _time(facts["control_time"]),
        }
        for assay, facts in status["assays"].items()
        if assay in ASSAYS
    }
    flags = {name: bool(status[name]) for name in ("emulated", "clock_trusted")}
    return flags | {
        "software": _text(status["software"]),
        "free_mb": _count(status["free_mb"]),
        "assays": assays,
    }


def _time(value: str) -> str:
    return datetime.fromisoformat(value).astimezone(UTC).isoformat(timespec="seconds")


def _count(value: Any) -> int:
    if not 0 <= _typed(value, int) < 1 << 53:
        raise ValueError("a number is out of range")
    return int(value)


def _text(value: Any) -> str:
    # Not isprintable, which depends on the version of Unicode that Python knows.
    if not 0 < len(_typed(value, str)) <= _MAX_TEXT or re.search("[\0-\x1f\ud800-\udfff]", value):
        raise ValueError("a name is empty, too long or has control characters")
    return str(value)


def _optional_text(value: Any) -> str | None:
    return None if value is None else _text(value)


def _typed(value: Any, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}")
    return value
