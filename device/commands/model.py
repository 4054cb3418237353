"""`breathprint model`"""

from pathlib import Path

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.errors import BundleError, InputError
from models.io.console import json_option, print_json
from models.io.files import read_bytes


@click.group()
def command() -> None:
    """Manage the models of a device that is in no fleet."""


@command.command()
@state_option
@click.argument("bundle", type=click.Path(path_type=Path))
@json_option
def install(state: StateFolder, bundle: Path, as_json: bool) -> None:
    """Check BUNDLE's known answers, and make it the active model of its assay."""
    if state.is_enrolled:
        raise InputError(
            f"{state.path} is enrolled in a fleet, and takes only the models that the fleet signs"
        )
    from device.updates.activation import activate
    from models.analysis.bundle import MAX_FILE_BYTES

    try:
        found = activate(state, read_bytes(bundle, MAX_FILE_BYTES), source="model install")
    except BundleError as error:
        raise BundleError(f"{bundle}: {error}", error.code) from error
    if as_json:
        print_json(found.to_json())
    else:
        caveat = (
            " It was trained on simulated data, so it runs only with --emulate." if found.simulated else ""
        )
        click.echo(f"Model {found.model} is now active for the {found.assay} assay.{caveat}")
