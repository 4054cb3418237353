"""Every result, as it now stands, for a spreadsheet or another system."""

import json
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, TextIO

from sqlalchemy import Connection, select

from models.io.spreadsheet import write_records
from training.fleet.db.schema import devices, events, results

Result = dict[str, Any]
_COLUMNS = (
    *("record", "device", "time", "clock_trusted", "received", "subject", "operator", "lot", "flow_l_min"),
    *("assay", "outcome", "label", "probabilities", "certainty", "code", "message", "model", "simulated"),
    *("amended", "void", "decision", "diagnosis"),
)


def all_results(connection: Connection, since: date | None, until: date | None) -> Iterator[Result]:
    """In the order of arrival. The dates are those of arrival too, since a device's own may be wrong."""
    query = (
        select(results, devices.c.name, events.c.details)
        .join(devices, devices.c.number == results.c.device)
        .join(events, events.c.number == results.c.event)
        .where(results.c.received.between(f"{since or date.min}T00", f"{until or date.max}T24"))
        .order_by(results.c.number)
    )
    for row in connection.execute(query.execution_options(yield_per=1000)):
        result = json.loads(row.details) | row._asdict() | {"record": row.id, "device": row.name}
        yield {name: result[name] for name in _COLUMNS}


def write_csv(stream: TextIO, found: Iterable[Result]) -> None:
    write_records(stream, _COLUMNS, found)
