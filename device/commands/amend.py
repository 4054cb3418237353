"""`breathprint amend`"""

from typing import Any

import click

from device.commands._options import operator_option, state_option, supervisor_option
from device.commands._records import record_line
from device.state_folder import StateFolder
from models.io.console import json_option, print_json


@click.command()
@click.argument("record")
@state_option
@operator_option
@click.option("--reason", required=True, help="Why; it goes into the audit trail.")
@click.option("--subject", metavar="ID", help="The right subject.")
@click.option("--lot", metavar="ID", help="The right lot. The record takes that lot's expiry.")
@click.option(
    "--expiry", metavar="YYYY-MM[-DD]", help="The right expiry; also remembered for the lot's later tests."
)
@click.option("--tested-by", metavar="ID", help="The right operator.")
@click.option("--decision", metavar="TEXT", help="A reviewer's reading of the sample.")
@click.option("--void/--restore", default=None, help="Withdraw the record, or take that back.")
@supervisor_option
@json_option
def command(state: StateFolder, as_json: bool, **fields: Any) -> None:
    """Correct a record, or add a review.

    RECORD is its id, or the first 8 characters of that. What was first stored stays in the audit trail.
    """
    from device.corrections import correct_record
    from device.requests import AmendRecord
    from device.store import Store
    from device.store.daemon_config import daemon_config

    job = AmendRecord(**fields)
    if {job.subject, job.lot, job.expiry, job.tested_by, job.decision, job.void} == {
        None
    } or not job.reason.strip():
        raise click.UsageError(
            "give a reason, and one of --subject, --lot, --expiry, --tested-by, --decision and --void"
        )
    with Store(state, create=False) as store:
        record = correct_record(store, daemon_config(store), job)
    if as_json:
        print_json(record.to_json())
    else:
        click.echo(record_line(record))
