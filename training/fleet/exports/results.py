"""Every result, as it now stands, for a spreadsheet or another system."""

import json
from collections.abc import Iterable, Iterator
from datetime import date
from typing import TextIO

from sqlalchemy import Connection

from models.io.spreadsheet import write_records
from training.fleet.db.results import Result, load_results
from training.fleet.db.schema import results

_COLUMNS = (
    *("record", "device", "time", "clock_trusted", "received", "subject", "operator", "lot", "flow_l_min"),
    *("assay", "outcome", "label", "probabilities", "certainty", "code", "message", "model", "simulated"),
    *("amended", "void", "decision", "diagnosis", "finding"),
)


def all_results(connection: Connection, since: date | None, until: date | None) -> Iterator[Result]:
    """The dates are those of arrival, since a device's own may be wrong."""
    period = results.c.received.between(f"{since or date.min}T00", f"{until or date.max}T24")
    return load_results(connection, period)


def write_csv(stream: TextIO, found: Iterable[Result]) -> None:
    write_records(stream, _COLUMNS, map(_cells, found))


def write_json(stream: TextIO, found: Iterable[Result]) -> None:
    stream.writelines(f"{json.dumps(_cells(result))}\n" for result in found)


def _cells(result: Result) -> dict[str, object]:
    own = result._asdict() | {"record": result.record.id}
    return {name: own[name] if name in own else getattr(result.record, name) for name in _COLUMNS}
