"""`breathprint enrol`"""

from pathlib import Path

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.io.console import json_option, print_json, printable


@click.command()
@state_option
@click.argument("file", type=Path)
@click.option("--replace", is_flag=True, help="Give up the fleet or name that the device has now.")
@json_option
def command(state: StateFolder, file: Path, replace: bool, as_json: bool) -> None:
    """Join a fleet, with the FILE from `breathprint-lab fleet enrol`."""
    from device.sync.membership import enrol
    from device.updates.software.installation import Installation
    from models.protocol.enrolment import read_enrolment

    enrolment = read_enrolment(file)
    enrol(state, enrolment, leave=replace)
    if as_json:
        print_json({"fleet": enrolment.fleet, "name": enrolment.name, "url": enrolment.url or None})
    else:
        click.echo(printable(f"Enrolled as {enrolment.name}. Sync soon, and delete {file}."))
        if Installation.find():
            command = f"sudo breathprint software trust {file}"
            click.echo(printable(f"To take the fleet's software updates too, first run: {command}"))
