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
    *("site", "decided_by", "delivery", "diagnosed_by", "diagnosis_in_doubt", "in_doubt", "changed"),
)


def all_results(connection: Connection, since: date | None, until: date | None) -> Iterator[Result]:
    """Those that arrived or changed on or after `since`, and arrived by `until`. A device's own dates may be wrong."""
    period = (results.c.changed >= f"{since or date.min}") & (results.c.received < f"{until or date.max}T24")
    return load_results(connection, period)


def write_csv(stream: TextIO, found: Iterable[Result]) -> None:
    write_records(stream, _COLUMNS, map(_cells, found))


def write_json(stream: TextIO, found: Iterable[Result]) -> None:
    stream.writelines(f"{json.dumps(_cells(result))}\n" for result in found)


def _cells(result: Result) -> dict[str, object]:
    own = result._asdict() | {"record": result.record.id}
    return {name: own[name] if name in own else getattr(result.record, name) for name in _COLUMNS}
