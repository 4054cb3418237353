"""`breathprint model`"""

from pathlib import Path

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.analysis.allow_options import UNFIT, allow_options
from models.errors import InputError, naming
from models.io.console import json_option, print_json
from models.io.files import read_bytes


@click.group()
def command() -> None:
    """Manage the models of a device that is in no fleet."""


@command.command()
@state_option
@click.argument("bundle", type=click.Path(path_type=Path))
@allow_options(UNFIT)
@json_option
def install(state: StateFolder, bundle: Path, allowed: set[str], as_json: bool) -> None:
    """Check BUNDLE's verdict and known answers, and make it the active model of its assay."""
    if state.is_enrolled:
        raise InputError(
            f"{state.path} is enrolled in a fleet, and takes only the models that the fleet signs"
        )
    from device.updates.activation import activate
    from models.analysis.bundle import MAX_FILE_BYTES, decode_bundle
    from models.analysis.objections import find_objections, require_allowed

    data = read_bytes(bundle, MAX_FILE_BYTES)

    def vet() -> list[str]:
        return require_allowed(find_objections(decode_bundle(data), bundle), allowed, "install")

    with naming(bundle):
        found = activate(state, data, source="model install", vet=vet)
    if as_json:
        print_json(found.to_json())
    else:
        caveat = (
            " It was trained on simulated data, so it runs only with --emulate." if found.simulated else ""
        )
        click.echo(f"Model {found.model} is now active for the {found.assay} assay.{caveat}")
