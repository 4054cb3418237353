"""`breathprint doctor`"""

from dataclasses import asdict
from pathlib import Path

import click

from device.commands._instrument import daemon_status, device_options
from device.state_folder import StateFolder
from models.io.console import json_option, print_json, printable


@click.command()
@device_options
@json_option
def command(state: StateFolder, config_path: Path | None, emulate: bool, as_json: bool) -> None:
    """Check each part, and say how to fix what is wrong. Never fires the laser. Exits with 1 on a fault."""
    from device.config import load_config
    from device.doctor import examine

    status = daemon_status(state, emulate)
    config = load_config(config_path, emulate=status.emulated if status else emulate)
    if config.emulate and not as_json:
        click.echo("The hardware is emulated, so every reading here is simulated.")
    is_faulty = False
    for check in examine(state, config, status):
        is_faulty |= check.verdict == "fault"
        if as_json:
            print_json(asdict(check) | {"simulated": config.emulate})
        else:
            click.echo(printable(f"{check.verdict:<8}{check.part:<18}{check.message}"))
            if check.fix:
                click.echo(printable(f"{'':<26}Fix: {check.fix}"))
    if is_faulty:
        raise SystemExit(1)
