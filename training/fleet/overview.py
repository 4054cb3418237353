"""How the devices and releases stand, for `fleet status` and the pages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, func, select, true

from models.protocol.messages import DeviceStatus
from models.records.details import KINDS, ModelFailed, ModelRefused, UpdateRefused
from models.records.message import Message
from training.fleet.db.schema import (
    IS_REFERRAL,
    UNREADABLE,
    devices,
    events,
    gaps,
    notices,
    results,
    settings,
    software_releases,
)
from training.fleet.event_text import event_summary
from training.fleet.folder import Fleet
from training.fleet.register import all_releases, releases_for
from training.fleet.releases import repository

_FAILURES = [KINDS[kind] for kind in (ModelRefused, ModelFailed, UpdateRefused)]
_COUNTED = {
    "answered": results.c.outcome == "result",
    "positive": results.c.finding == "positive",
    "negative": results.c.finding == "negative",
    "referred": IS_REFERRAL,
    "invalid": results.c.outcome == "invalid",
    "faults": results.c.outcome == "fault",
    "unreadable": results.c.outcome == UNREADABLE,
    "simulated": results.c.simulated,
}
EVERY_TEST = true()


class FailedUpdates(Message, frozen=True, kw_only=True):
    count: int
    time: str  # of the last
    message: str


class DeviceSummary(Message, frozen=True, kw_only=True):
    name: str
    site: str
    group: str | None
    enrolled: str | None
    revoked: str | None
    last_contact: str | None
    route: str | None
    status: DeviceStatus | None
    due: dict[str, str]  # the model that it should run, by assay
    withdrawn: list[str]  # models that it still runs
    failed_updates: FailedUpdates | None
    notices: dict[str, str]  # when each was last seen
    gaps: int
    counts: dict[str, int]  # empty if it has no tests


class ReleaseSummary(Message, frozen=True, kw_only=True):
    release: int
    assay: str
    model: str
    simulated: bool
    group: str | None
    published: str
    state: str
    overrides: list[str]


class SoftwareSummary(Message, frozen=True, kw_only=True):
    version: str
    group: str | None
    published: str
    state: str


def rates_by(key: ColumnElement[Any]) -> "Select[*tuple[Any, ...]]":
    """Counts of the tests that are not void."""
    counts = (func.count().filter(condition).label(name) for name, condition in _COUNTED.items())
    return select(key.label("key"), func.count().label("tests"), *counts).where(~results.c.void).group_by(key)


def describe_devices(
    connection: Connection,
    chosen: Select[Any] | None = None,
    counted: ColumnElement[bool] | None = EVERY_TEST,
) -> list[DeviceSummary]:
    """`chosen` selects rows of `devices`; the default is all, by name. `counted` says which tests, if any."""
    query = select(devices).order_by(devices.c.name_key) if chosen is None else chosen
    members = connection.execute(query).all()
    numbers = [device.number for device in members]
    history, failures = all_releases(connection), _failures(connection, numbers)
    withdrawn = withdrawn_models(history)
    rates: dict[int, dict[str, int]] = {}
    if counted is not None:
        counts = connection.execute(rates_by(results.c.device).where(results.c.device.in_(numbers), counted))
        rates = {key: dict(zip(("tests", *_COUNTED), row, strict=True)) for key, *row in counts}
    noticed: dict[int, dict[str, str]] = defaultdict(dict)
    for notice in connection.execute(select(notices).where(notices.c.dismissed_by.is_(None))):
        noticed[notice.device][notice.kind] = notice.time
    open_gaps = list(connection.scalars(select(gaps.c.device)))

    def describe(device: Row[Any]) -> DeviceSummary:
        status = DeviceStatus.from_json(device.status) if device.status else None
        running = {facts.model for facts in status.assays.values()} if status else set()
        return DeviceSummary(
            name=device.name,
            site=device.site or device.name,
            group=device.group_name,
            enrolled=device.enrolled,
            revoked=device.revoked,
            last_contact=device.last_contact,
            route=device.route,
            status=status,
            due={assay: item.model for assay, item in releases_for(history, device.group_name).items()},
            withdrawn=sorted(model for model in withdrawn if model in running),
            failed_updates=failures.get(device.number),
            notices=noticed[device.number],
            gaps=open_gaps.count(device.number),
            counts=rates.get(device.number, {}),
        )

    return [describe(device) for device in members]


def withdrawn_models(history: Sequence[Row[Any]]) -> set[str]:
    """Those that have not been published again."""
    return {item.model for item in history} - {item.model for item in history if not item.withdrawn}


def describe_releases(connection: Connection) -> list[ReleaseSummary]:
    """Newest first."""
    history = all_releases(connection)
    return [
        ReleaseSummary(
            release=release.number,
            assay=release.assay,
            model=release.model,
            simulated=release.simulated,
            group=release.group_name,
            published=release.published,
            state=_state(release, [other for other in history if other.assay == release.assay]),
            overrides=release.overrides or [],
        )
        for release in reversed(history)
    ]


def describe_software(connection: Connection) -> list[SoftwareSummary]:
    """Newest first."""
    history = connection.execute(select(software_releases).order_by(software_releases.c.number.desc())).all()
    return [
        SoftwareSummary(
            version=item.version, group=item.group_name, published=item.published, state=_state(item, history)
        )
        for item in history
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


def _state(release: Row[Any], alike: Sequence[Row[Any]]) -> str:
    later = (other for other in alike if other.number > release.number and not other.withdrawn)
    is_replaced = any(other.group_name in (None, release.group_name) for other in later)
    return "withdrawn" if release.withdrawn else "replaced" if is_replaced else "current"


def _failures(connection: Connection, numbers: Sequence[int]) -> dict[int, FailedUpdates]:
    tally = (
        select(events.c.device, func.count().label("total"), func.max(events.c.number).label("last"))
        .where(events.c.kind.in_(_FAILURES), events.c.device.in_(numbers))
        .group_by(events.c.device)
        .subquery()
    )
    query = select(tally, *events.c["kind", "time", "details"]).join(events, events.c.number == tally.c.last)
    return {
        row.device: FailedUpdates(
            count=row.total, time=row.time, message=event_summary(row.kind, row.details)
        )
        for row in connection.execute(query)
    }
