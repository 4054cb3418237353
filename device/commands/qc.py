"""`breathprint qc`"""

from pathlib import Path
from typing import Any

import click

from device.commands._instrument import (
    daemon_status,
    device_options,
    optional_operator,
    print_report,
    run_job,
)
from device.state_folder import StateFolder
from models.io.console import json_option, print_json


@click.command()
@click.argument("assay", type=click.Choice(["filter", "spectrum"]), required=False)
@device_options
@optional_operator
@click.option(
    "--override", "reason", metavar="REASON", help="Unlock testing for a few hours instead. Logged."
)
@json_option
def command(
    assay: str | None,
    state: StateFolder,
    config_path: Path | None,
    emulate: bool,
    operator: str | None,
    reason: str | None,
    as_json: bool,
) -> None:
    """Run a control for an assay; with none, show whether testing is locked.

    The control is the shift standard, or a blank filter. Put it in the holder and close the lid first.
    """
    if assay:
        name = "qc" if reason is None else "override"
        print_report(
            run_job(state, config_path, emulate, name, assay=assay, operator=operator, reason=reason), as_json
        )
        return
    if operator or reason is not None:
        raise click.UsageError("name the assay: filter or spectrum")
    controls, simulated = _controls(state, config_path, emulate)
    for name, control in controls.items():
        if as_json:
            print_json({"assay": name, **control, "simulated": simulated})
        else:
            lock = "; testing is locked" if control["locked"] else ""
            click.echo(f"{name}: {control['summary']}{lock}{' (simulated)' if simulated else ''}")


def _controls(state: StateFolder, config_path: Path | None, emulate: bool) -> tuple[dict[str, Any], bool]:
    status = daemon_status(state, emulate)
    if status and "controls" in status:
        return status["controls"], status["emulated"]

    from device.config import load_config
    from device.quality.controls import control_status
    from device.store import Store

    config = load_config(config_path, emulate=emulate)
    with Store(state, create=False) as store:
        return {assay: control_status(store, config, assay).to_json() for assay in config.assays}, emulate
