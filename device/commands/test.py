"""`breathprint test`"""

from typing import Any

import click

from device.commands._options import operator_option, state_option, supervisor_option
from device.commands._records import record_line
from device.state_folder import StateFolder
from models.assays.table import ASSAYS
from models.io.console import json_option, print_json, printable


@click.command()
@click.argument("assay", type=click.Choice(list(ASSAYS)))
@state_option
@click.option("--subject", required=True, metavar="ID", help="The subject's code, never a name.")
@operator_option
@click.option("--lot", required=True, metavar="ID", help="The lot of the filter or chip, or its GS1 barcode.")
@click.option("--expiry", metavar="YYYY-MM[-DD]", help="The lot's expiry; remembered for its later tests.")
@click.option(
    "--flow", "flow_l_min", type=float, metavar="L_PER_MIN", help="Filter: the flow meter's reading."
)
@supervisor_option
@json_option
def command(state: StateFolder, as_json: bool, **fields: Any) -> None:
    """Test the sample in the holder, and store the outcome."""
    from device.control import request_job
    from device.requests import RunTest
    from models.records.codes import FINDINGS

    record = request_job(state, RunTest(**fields))
    if as_json:
        print_json(record.to_json())
        return
    click.echo(record_line(record))
    if record.finding:
        click.echo(FINDINGS[record.finding][1])
    if record.explanation:
        click.echo(printable(record.explanation.summary))
    click.echo("For research use only.")
