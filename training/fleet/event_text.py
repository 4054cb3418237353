"""Events of the audit trail, in words."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from models.io.console import printable
from models.records.details import (
    KINDS,
    ClockReset,
    DaemonStarted,
    Enrolled,
    ModelActivated,
    ModelRemoved,
    Rebuild,
)
from models.records.message import Message
from models.records.stored import Amendment


def change_summary(amendment: Amendment, *, with_decision: bool = True) -> str:
    was = amendment.was.given()
    return ", ".join(
        ("test made void" if value else "test no longer void")
        if name == "void"
        else f"{name} changed from {was.get(name) or 'none'} to {value or 'none'}"
        for name, value in amendment.changes.given().items()
        if with_decision or name != "decision"
    )


_SENTENCES: dict[type[Message], Callable[[Any], str]] = {
    Amendment: lambda item: f"{change_summary(item)}, by {item.by}: {item.reason}",
    DaemonStarted: lambda item: f"Version {item.version}{', emulated' if item.emulated else ''}",
    ModelActivated: lambda item: f"The {item.assay} model {item.model}, from {item.source}",
    ModelRemoved: lambda item: f"The {item.assay} assay now uses {item.using or 'no model'}",
    Enrolled: lambda item: f"As {item.name}",
    ClockReset: lambda item: f"By {item.operator}; it read {item.was}",
    Rebuild: lambda item: f"By {item.by}: {item.saved} events were saved, and {item.missing} were lost",
}
_TYPES = {KINDS[kind]: kind for kind in _SENTENCES}


def event_summary(kind: str, details: str) -> str:
    """One line for any event, including a kind that this version does not know."""
    summary = details
    with suppress(AttributeError, TypeError, ValueError, RecursionError):
        if known := _TYPES.get(kind):
            summary = _SENTENCES[known](known.from_text(details))
        elif "message" in (content := json.loads(details)):
            summary = ": ".join(
                content[name] for name in ("assay", "title", "message", "reason") if content.get(name)
            )
        else:
            summary = ", ".join(
                f"{name.replace('_', ' ')} {value}" for name, value in content.items() if value
            )
    return printable(summary[:400])  # a reason typed in another encoding could not be sent as UTF-8
