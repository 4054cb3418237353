"""The rows that carry a record from the tables to a page, each with a type that is checked as it is read."""

from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection, Select, func, select

from training.fleet.db.schema import IS_DOUBTFUL, IS_REFERRAL, devices, releases, results


class StoredEvent(msgspec.Struct, frozen=True):
    number: int
    device: int
    digest: bytes
    id: str
    sequence: int
    kind: str
    time: str
    clock_trusted: bool
    record: str | None
    details: str
    received: str | None
    site: str
    forked: bool | None


class Review(msgspec.Struct, frozen=True):
    number: int
    id: str
    record: str
    kind: str
    text: str | None
    note: str
    subject: str
    reviewer: str
    time: str
    awaited_by: int | None
    automatic: bool | None
    sheet_row: str | None


class ListedResult(msgspec.Struct, frozen=True):
    """A row of `listed_results`."""

    id: str
    device: int
    device_name: str
    revoked: str | None
    site: str
    time: str
    clock_trusted: bool
    received: str
    subject: str
    person: str
    operator: str
    lot: str
    assay: str
    outcome: str
    finding: str | None
    label: str | None
    code: str | None
    is_referral: bool
    model: str | None
    model_withdrawn: bool | None
    simulated: bool
    sample: str | None
    void: bool
    in_doubt: bool
    decision: str | None
    decided_by: str | None
    delivery: str | None
    diagnosis: str | None
    diagnosis_in_doubt: bool


R = TypeVar("R", bound=msgspec.Struct)


def fetch(connection: Connection, query: "Select[*tuple[Any, ...]]", kind: type[R]) -> list[R]:
    """Each field takes the column of its name."""
    return [msgspec.convert(row, kind, from_attributes=True) for row in connection.execute(query).all()]


def listed_results() -> Select[Any]:
    models = select(releases.c.model).group_by(releases.c.model)
    withdrawn = models.having(func.count() == func.count(releases.c.withdrawn))
    return select(
        results,
        devices.c.name.label("device_name"),
        devices.c.revoked,
        IS_REFERRAL.label("is_referral"),
        results.c.model.in_(withdrawn).label("model_withdrawn"),
        IS_DOUBTFUL.label("diagnosis_in_doubt"),
    ).join(devices)
