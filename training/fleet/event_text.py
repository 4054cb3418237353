"""Events of the audit trail, in words."""

import json

from models.io.console import printable


def event_summary(details: str) -> str:
    """One line for any event, including a kind that this version does not know."""
    try:
        content = json.loads(details)
        parts = (content[name] for name in ("assay", "title", "message", "reason") if content.get(name))
        summary = ": ".join(parts) if "message" in content else _in_words(content)
    except (AttributeError, TypeError, ValueError, RecursionError):
        summary = details
    return printable(summary[:400])  # a reason typed in another encoding could not be sent as UTF-8


def _in_words(content: dict[str, object]) -> str:
    return ", ".join(
        f"{name} ({_in_words(value)})"
        if isinstance(value, dict)
        else f"{name} {'none' if value is None else value}"
        for name, value in content.items()
    )
