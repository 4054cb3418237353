"""Every result, as it now stands, for a spreadsheet or another system."""

import json
from collections.abc import Iterator
from datetime import date
from typing import Any, TextIO

import msgspec
from sqlalchemy import ColumnElement, Connection, select

from models.io.console import printable
from models.io.spreadsheet import write_records
from training.fleet.db.results import load_results
from training.fleet.db.schema import IS_DOUBTFUL, UNREADABLE, devices, events, results

_COLUMNS = (
    *("record", "device", "time", "clock_trusted", "received", "subject", "operator", "lot", "flow_l_min"),
    *("assay", "outcome", "label", "probabilities", "certainty", "code", "message", "model", "simulated"),
    *("amended", "void", "decision", "diagnosis", "finding"),
    *("site", "decided_by", "delivery", "diagnosed_by", "diagnosis_in_doubt", "in_doubt", "changed"),
)


class _Unlisted(msgspec.Struct):
    """The fields that `results` has no column for. They are never amended, and are much quicker to read alone."""

    message: str
    flow_l_min: float | None = None
    probabilities: dict[str, float] | None = None
    certainty: float | None = None


def in_period(since: date | None, until: date | None) -> ColumnElement[bool]:
    """Results that arrived or changed on or after `since`, and arrived by `until`. A device's dates may be wrong."""
    return (results.c.changed >= f"{since or date.min}") & (results.c.received < f"{until or date.max}T24")


def write_csv(stream: TextIO, connection: Connection, chosen: ColumnElement[bool]) -> None:
    write_records(stream, _COLUMNS, _rows(connection, chosen))


def write_json(stream: TextIO, connection: Connection, chosen: ColumnElement[bool]) -> None:
    stream.writelines(f"{json.dumps(row)}\n" for row in _rows(connection, chosen))


def _rows(connection: Connection, chosen: ColumnElement[bool]) -> Iterator[dict[str, object]]:
    """In the order of arrival."""
    listed: dict[str, ColumnElement[Any]] = {
        column.name: column for column in results.c if column.name in _COLUMNS
    }
    listed |= {"record": results.c.id, "device": devices.c.name, "diagnosis_in_doubt": IS_DOUBTFUL}
    tables = results.join(devices).join(events, events.c.number == results.c.number)
    query = (
        select(events.c.details, *listed.values())
        .select_from(tables)
        .where(chosen)
        .order_by(results.c.number)
    )
    for details, *cells in connection.execute(query.execution_options(yield_per=1000)):
        row: dict[str, object] = dict.fromkeys(_COLUMNS) | dict(zip(listed, cells, strict=True))
        if row["outcome"] == UNREADABLE:
            row["message"] = next(load_results(connection, results.c.id == row["record"])).record.message
        else:
            unlisted = msgspec.convert(json.loads(details), _Unlisted)
            row |= msgspec.structs.asdict(unlisted) | {"message": printable(unlisted.message)}
        yield row
