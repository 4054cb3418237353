"""`breathprint export`"""

import os
from pathlib import Path

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.assays.table import ASSAYS
from models.errors import InputError
from models.io.console import json_option, print_error, print_json, printable
from models.records.assay import Assay


@click.command()
@click.argument("assay", type=click.Choice(list(ASSAYS)))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@state_option
@click.option("--all", "everything", is_flag=True, help="Include invalid and withdrawn tests.")
@json_option
def command(assay: Assay, out: Path, state: StateFolder, everything: bool, as_json: bool) -> None:
    """Write an assay's raw samples to OUT as a cohort to label. It is not encrypted."""
    from device.export import export_cohort
    from device.store import Store

    os.umask(0o077)
    with Store(state, create=False) as store:
        export = export_cohort(store, assay, out, everything=everything)
    for problem in export.unreadable:
        print_error(problem)
    pruned = f" {export.pruned} were pruned earlier, and are only in the fleet or an earlier export." * bool(
        export.pruned
    )
    if not export.table:
        hint = "" if everything else " --all also takes invalid and withdrawn tests."
        raise InputError(f"{state.path} holds no {assay} sample to export.{pruned}{hint}".removesuffix("."))
    if as_json:
        counts = {
            "samples": len(export.samples),
            "unreadable": len(export.unreadable),
            "pruned": export.pruned,
        }
        print_json({"cohort": str(export.table)} | counts)
    else:
        click.echo(
            printable(
                f"Wrote {len(export.samples)} samples to {export.table}.{pruned} Fill in its label column, then train."
            )
        )
        click.echo(
            "The export is not encrypted, and holds subject codes. Keep it where only your team can read it."
        )
    if export.unreadable:
        raise SystemExit(1)
