"""How the devices and releases stand, for `fleet status` and the pages."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from models.io.console import printable
from training.fleet.db.schema import IS_REFERRAL, devices, events, results, settings
from training.fleet.folder import Fleet
from training.fleet.register import all_releases, releases_for
from training.fleet.releases import repository
from training.fleet.sync.validation import MALFORMED

FAILURES = ("model_refused", "model_failed", "update_refused")


def rates_by(key: ColumnElement[Any]) -> "Select[*tuple[Any, ...]]":
    """Counts of the tests that are not void."""

    def count(condition: ColumnElement[bool], name: str) -> ColumnElement[int]:
        return func.count().filter(condition).label(name)

    outcome = results.c.outcome
    counts = (
        func.count().label("tests"),
        count(outcome == "result", "answered"),
        count(IS_REFERRAL, "referred"),
        count(outcome == "invalid", "invalid"),
        count(outcome == "fault", "faults"),
        count(results.c.simulated, "simulated"),
    )
    return select(key.label("key"), *counts).where(~results.c.void).group_by(key)


def describe_devices(connection: Connection, chosen: Select[Any] | None = None) -> list[dict[str, Any]]:
    """`chosen` selects rows of `devices`; the default is all, by name."""
    members = connection.execute(
        select(devices).order_by(devices.c.name_key) if chosen is None else chosen
    ).all()
    numbers = [device.number for device in members]
    history, failures = all_releases(connection), _failures(connection, numbers)
    counts = connection.execute(rates_by(results.c.device).where(results.c.device.in_(numbers)))
    rates = {row.key: row._asdict() for row in counts}
    return [
        {
            "name": device.name,
            "group": device.group_name,
            "revoked": device.revoked,
            "last_contact": device.last_contact,
            "route": device.route,
            "status": device.status,
            "due": {assay: item.model for assay, item in releases_for(history, device.group_name).items()},
            "failed_updates": failures.get(device.number),
            "counts": {name: value for name, value in rates.get(device.number, {}).items() if name != "key"},
        }
        for device in members
    ]


def describe_releases(connection: Connection) -> list[dict[str, Any]]:
    """Newest first."""
    history = all_releases(connection)
    groups = {None, *connection.scalars(select(devices.c.group_name).distinct())}
    in_use = {release.number for group in groups for release in releases_for(history, group).values()}
    return [
        {
            "release": release.number,
            "assay": release.assay,
            "model": release.model,
            "simulated": release.simulated,
            "group": release.group_name,
            "published": release.published,
            "state": "withdrawn"
            if release.withdrawn
            else "current"
            if release.number in in_use
            else "replaced",
        }
        for release in reversed(history)
    ]


def signature_warning(fleet: Fleet) -> str | None:
    signed = repository.current(fleet.repository)
    with fleet.database.reading() as connection:
        serial = connection.scalars(select(settings.c.serial)).one()
    if signed.serial < serial:
        return "The last change was cut short before it was signed. Run `fleet renew`."
    if signed.needs_renewal:
        return (
            f"The signatures expire on {signed.expires:%Y-%m-%d}, and updates stop then. Run `fleet renew`."
        )
    return None


def _failures(connection: Connection, numbers: Sequence[int]) -> dict[int, dict[str, Any]]:
    tally = (
        select(events.c.device, func.count().label("count"), func.max(events.c.number).label("last"))
        .where(events.c.kind.in_(FAILURES), events.c.device.in_(numbers))
        .group_by(events.c.device)
        .subquery()
    )
    query = select(tally, *events.c["time", "details"]).join(events, events.c.number == tally.c.last)
    return {
        row.device: {"count": row._mapping["count"], "time": row.time, "message": event_summary(row.details)}
        for row in connection.execute(query)
    }


def event_summary(details: str) -> str:
    """One line for any event, including a kind that this version does not know."""
    try:
        content = json.loads(details)
        parts = (content[name] for name in ("assay", "title", "message", "reason") if content.get(name))
        summary = ": ".join(parts) if "message" in content else _in_words(content)
    except MALFORMED:
        summary = details
    return printable(summary[:400])  # a reason typed in another encoding could not be sent as UTF-8


def _in_words(content: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} ({_in_words(value)})"
        if isinstance(value, dict)
        else f"{name} {'none' if value is None else value}"
        for name, value in content.items()
    )
