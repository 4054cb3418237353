"""`breathprint amend`"""

import click

from device.commands._options import operator_option, state_option
from device.commands._records import record_line
from device.state_folder import StateFolder
from models.io.console import json_option, print_json
from models.records.stored import Changes


@click.command()
@click.argument("record_id", metavar="RECORD")
@state_option
@operator_option
@click.option("--reason", required=True, help="Why; it goes into the audit trail.")
@click.option("--subject", metavar="ID", help="The right subject.")
@click.option("--lot", metavar="ID", help="The right lot.")
@click.option("--tested-by", metavar="ID", help="The right operator.")
@click.option("--decision", metavar="TEXT", help="A reviewer's reading of the sample.")
@click.option("--void/--restore", default=None, help="Withdraw the record, or take that back.")
@json_option
def command(
    record_id: str, state: StateFolder, operator: str, reason: str, as_json: bool, **given: str | bool | None
) -> None:
    """Correct a record, or add a review.

    RECORD is its id, or the first 8 characters of that. What was first stored stays in the audit trail.
    """
    from device.store import Store
    from device.store.records import amend, complete_id, find_record

    given["operator"] = given.pop("tested_by")
    changes = {name: value for name, value in given.items() if value is not None}
    if not (changes and reason.strip()):
        raise click.UsageError(
            "give a reason, and one of --subject, --lot, --tested-by, --decision and --void"
        )
    with Store(state, create=False) as store:
        record_id = complete_id(store, record_id)
        amend(store, record_id, Changes.from_json(changes), by=operator, reason=reason)
        record = find_record(store, record_id)
    if as_json:
        print_json(record.to_json())
    else:
        click.echo(record_line(record))
