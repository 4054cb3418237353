"""How the devices and releases stand, for `fleet status` and the pages."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from models.protocol.messages import DeviceStatus
from models.records.message import Message
from training.fleet.db.schema import IS_REFERRAL, UNREADABLE, devices, events, results, settings
from training.fleet.event_text import event_summary
from training.fleet.folder import Fleet
from training.fleet.register import all_releases, releases_for
from training.fleet.releases import repository

FAILURES = ("model_refused", "model_failed", "update_refused")
_COUNTED = {
    "answered": results.c.outcome == "result",
    "referred": IS_REFERRAL,
    "invalid": results.c.outcome == "invalid",
    "faults": results.c.outcome == "fault",
    "unreadable": results.c.outcome == UNREADABLE,
    "simulated": results.c.simulated,
}


class FailedUpdates(Message, frozen=True, kw_only=True):
    count: int
    time: str  # of the last
    message: str


class DeviceSummary(Message, frozen=True, kw_only=True):
    name: str
    group: str | None
    revoked: str | None
    last_contact: str | None
    route: str | None
    status: DeviceStatus | None
    due: dict[str, str]  # the model that it should run, by assay
    failed_updates: FailedUpdates | None
    counts: dict[str, int]  # empty if it has no tests


class ReleaseSummary(Message, frozen=True, kw_only=True):
    release: int
    assay: str
    model: str
    simulated: bool
    group: str | None
    published: str
    state: str


def rates_by(key: ColumnElement[Any]) -> "Select[*tuple[Any, ...]]":
    """Counts of the tests that are not void."""
    counts = (func.count().filter(condition).label(name) for name, condition in _COUNTED.items())
    return select(key.label("key"), func.count().label("tests"), *counts).where(~results.c.void).group_by(key)


def describe_devices(connection: Connection, chosen: Select[Any] | None = None) -> list[DeviceSummary]:
    """`chosen` selects rows of `devices`; the default is all, by name."""
    query = select(devices).order_by(devices.c.name_key) if chosen is None else chosen
    members = connection.execute(query).all()
    numbers = [device.number for device in members]
    history, failures = all_releases(connection), _failures(connection, numbers)
    counts = connection.execute(rates_by(results.c.device).where(results.c.device.in_(numbers)))
    rates = {key: dict(zip(("tests", *_COUNTED), row, strict=True)) for key, *row in counts}
    return [
        DeviceSummary(
            name=device.name,
            group=device.group_name,
            revoked=device.revoked,
            last_contact=device.last_contact,
            route=device.route,
            status=device.status and DeviceStatus.from_json(device.status),
            due={assay: item.model for assay, item in releases_for(history, device.group_name).items()},
            failed_updates=failures.get(device.number),
            counts=rates.get(device.number, {}),
        )
        for device in members
    ]


def describe_releases(connection: Connection) -> list[ReleaseSummary]:
    """Newest first."""
    history = all_releases(connection)
    groups = {None, *connection.scalars(select(devices.c.group_name).distinct())}
    in_use = {release.number for group in groups for release in releases_for(history, group).values()}
    return [
        ReleaseSummary(
            release=release.number,
            assay=release.assay,
            model=release.model,
            simulated=release.simulated,
            group=release.group_name,
            published=release.published,
            state="withdrawn" if release.withdrawn else "current" if release.number in in_use else "replaced",
        )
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


def _failures(connection: Connection, numbers: Sequence[int]) -> dict[int, FailedUpdates]:
    tally = (
        select(events.c.device, func.count().label("total"), func.max(events.c.number).label("last"))
        .where(events.c.kind.in_(FAILURES), events.c.device.in_(numbers))
        .group_by(events.c.device)
        .subquery()
    )
    query = select(tally, *events.c["time", "details"]).join(events, events.c.number == tally.c.last)
    return {
        row.device: FailedUpdates(count=row.total, time=row.time, message=event_summary(row.details))
        for row in connection.execute(query)
    }
