"""`breathprint qc`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from device.commands._instrument import (
    daemon_status,
    device_options,
    optional_operator,
    print_run,
    run_job,
)
from device.commands._options import supervisor_option
from device.state_folder import StateFolder
from models.assays.table import ASSAYS
from models.io.console import json_option, print_json, printable
from models.records.assay import Assay

if TYPE_CHECKING:
    from models.records.details import DriftAlarm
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
    from device.requests import OverrideLock, RunControl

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
    controls, alarms, simulated = _locks(state, config_path, emulate)
    for name, control in controls.items():
        drift = alarms[name].message if name in alarms else None
        if as_json:
            print_json({"assay": name, **control.to_json(), "drift": drift, "simulated": simulated})
            continue
        lock = "; testing is locked" if control.locked else ""
        click.echo(f"{name}: {control.summary}{lock}{' (simulated)' if simulated else ''}")
        for why in filter(None, (control.run and control.run.message, drift)):
            click.echo(printable(f"  {why}"))


def _locks(
    state: StateFolder, config_path: Path | None, emulate: bool
) -> tuple[dict[Assay, ControlStatus], dict[Assay, DriftAlarm], bool]:
    status = daemon_status(state, emulate)
    if status and status.controls:
        return status.controls, status.drift, status.emulated

    from device.config import load_config
    from device.quality.controls import control_status
    from device.quality.drift import drift_alarm
    from device.store import Store
    from device.store.model_in_use import model_in_use

    config = load_config(config_path, emulate=emulate)
    with Store(state, create=False) as store:
        controls = {assay: control_status(store, config, assay) for assay in config.assays}
        alarms = {
            assay: drift_alarm(store, config, assay, model_in_use(store, assay)) for assay in config.assays
        }
    return controls, {assay: alarm for assay, alarm in alarms.items() if alarm}, emulate
