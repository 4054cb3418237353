"""`breathprint results`"""

import json
import sys
from collections import deque
from collections.abc import Iterable
from operator import attrgetter
from typing import TYPE_CHECKING

import click

from device.commands._options import state_option
from device.commands._records import record_line
from device.state_folder import StateFolder
from models.io.console import json_option, printable
from models.io.spreadsheet import write_records

if TYPE_CHECKING:
    from models.records.stored import CurrentRecord

_COLUMNS = (
    *("id", "time", "clock_trusted", "subject", "operator", "lot", "expiry", "flow_l_min"),
    *("assay", "outcome", "label", "probabilities", "certainty", "code", "message", "model", "simulated"),
    *("decision", "void", "finding", "chance_of_disease", "volume_l", "in_doubt"),
)
_values = attrgetter(*_COLUMNS)


@click.command()
@state_option
@click.option("--subject", metavar="ID", help="Only this subject's.")
@click.option("--last", type=click.IntRange(1, 1 << 31), metavar="N", help="Only the newest N.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print a table for a spreadsheet.")
def command(state: StateFolder, subject: str | None, last: int | None, as_json: bool, as_csv: bool) -> None:
    """Print the stored records, oldest first. The daemon need not be running."""
    if as_json and as_csv:
        raise click.UsageError("choose --json or --csv, not both")
    from device.store import Store, records

    with Store(state, create=False) as store:
        chosen: Iterable[CurrentRecord]
        if subject is not None:
            chosen = deque(records.subject_records(store, printable(subject)), last)
        elif last:
            chosen = reversed(records.recent_records(store, last))
        else:
            chosen = records.all_records(store, brief=True)
        if as_csv:
            write_records(sys.stdout, _COLUMNS, map(_cells, chosen))
            return
        lines: Iterable[str]
        if not as_json:
            lines = map(record_line, chosen)
        elif subject is not None or last:
            lines = (json.dumps(record.to_json()) for record in chosen)
        else:
            lines = records.all_records_as_json(store)
        sys.stdout.writelines(f"{line}\n" for line in lines)


def _cells(record: "CurrentRecord") -> dict[str, object]:
    cells = dict(zip(_COLUMNS, _values(record), strict=True))
    was_withdrawn = record.amendments and any("void" in item.changes.given() for item in record.amendments)
    return cells | {"void": record.void if was_withdrawn else None, "in_doubt": record.in_doubt or None}
