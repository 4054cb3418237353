"""`breathprint qc`"""

from pathlib import Path

import click

from device.commands._instrument import (
    daemon_status,
    device_options,
    optional_operator,
    print_run,
    run_job,
)
from device.commands._options import supervisor_option
from device.requests import OverrideLock, RunControl
from device.state_folder import StateFolder
from models.assays.table import ASSAYS
from models.io.console import json_option, print_json, printable
from models.records.assay import Assay
from models.records.quality import ControlStatus


@click.command()
@click.argument("assay", type=click.Choice(list(ASSAYS)), required=False)
@device_options
@optional_operator
@supervisor_option
@click.option(
    "--override",
    "reason",
    metavar="REASON",
    help="Lift the lock for a few hours, or clear a drift alarm. Needs --supervisor.",
)
@json_option
def command(
    assay: Assay | None,
    state: StateFolder,
    config_path: Path | None,
    emulate: bool,
    operator: str,
    supervisor: str | None,
    reason: str | None,
    as_json: bool,
) -> None:
    """Run a control for an assay; with none, show whether testing is locked.

    The control is the shift standard, or a blank filter. Put it in the holder and close the lid first.
    """
    if assay:
        job = (
            RunControl(assay, operator)
            if reason is None
            else OverrideLock(assay, operator, reason, supervisor)
        )
        print_run(run_job(state, config_path, emulate, job), as_json)
        return
    if operator or reason is not None:
        raise click.UsageError("name the assay: filter or spectrum")
    controls, simulated = _controls(state, config_path, emulate)
    for name, control in controls.items():
        if as_json:
            print_json({"assay": name, **control.to_json(), "simulated": simulated})
        else:
            lock = "; testing is locked" if control.locked else ""
            click.echo(f"{name}: {control.summary}{lock}{' (simulated)' if simulated else ''}")
            if control.run:
                click.echo(printable(f"  {control.run.message}"))


def _controls(
    state: StateFolder, config_path: Path | None, emulate: bool
) -> tuple[dict[Assay, ControlStatus], bool]:
    status = daemon_status(state, emulate)
    if status and status.controls:
        return status.controls, status.emulated

    from device.config import load_config
    from device.quality.controls import control_status
    from device.store import Store

    config = load_config(config_path, emulate=emulate)
    with Store(state, create=False) as store:
        return {assay: control_status(store, config, assay) for assay in config.assays}, emulate
