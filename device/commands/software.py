"""`breathprint software`. The hidden commands are for the units in deploy/system."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from device.commands._options import state_option
from device.errors import DeviceError
from device.state_folder import StateFolder
from models.errors import InputError
from models.io.console import json_option, print_json, printable

if TYPE_CHECKING:
    from device.updates.software.installation import Installation


@click.group()
def command() -> None:
    """Set up software updates from a fleet, on an installed device."""


@command.command()
@click.argument("file", type=Path)
@json_option
def trust(file: Path, as_json: bool) -> None:
    """Let the fleet that wrote the enrolment FILE update this device's software. Run it with sudo.

    An enrolment file on the card's boot partition needs no such step.
    """
    from models.protocol.enrolment import read_enrolment

    installation, enrolment = _installation(), read_enrolment(file)
    installation.trust(enrolment, may_go_back=True)
    if as_json:
        print_json({"fleet": enrolment.fleet, "name": enrolment.name})
    else:
        click.echo(
            printable(f"This device, {enrolment.name}, now takes software from fleet {enrolment.fleet}.")
        )


@command.command(hidden=True)
@state_option
def update(state: StateFolder) -> None:
    """Check, try and install what a sync has staged."""
    from device.updates.software.services import Services
    from device.updates.software.updater import Updater

    if failure := Updater(_installation(), state, Services()).run():
        click.echo(printable(failure.message), err=True)


@command.command("try", hidden=True)
@state_option
@click.option("--config", type=Path)
def try_(state: StateFolder, config: Path | None) -> None:
    """Show that this release works here. Every release must keep this command, since the one before calls it."""
    from device.updates.software.trial import try_release

    try_release(state, config)


@command.command(hidden=True)
@state_option
@click.argument("boot", type=Path)
@click.option("--config", type=Path, required=True)
@click.option("--user", default="breathprint")
def take_boot_files(state: StateFolder, boot: Path, config: Path, user: str) -> None:
    """Take a configuration or an enrolment from the folder BOOT."""
    from device.updates.boot_files import take_config, take_enrolment

    take_config(boot, config)
    take_enrolment(boot, state, _installation(), user)


def _installation() -> "Installation":
    from device.updates.software.installation import Installation

    installation = Installation.find()
    if not installation:
        raise DeviceError("this is only for a device that install.sh has set up", "not_installed")
    if not os.access(installation.home, os.W_OK):
        raise InputError("run this with sudo")
    return installation
