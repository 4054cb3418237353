"""The `breathprint` command."""

import click

from models.io.console import Commands


@click.group(cls=Commands, package="device.commands")
@click.version_option(package_name="breathprint")
def main() -> None:
    """Breath analyzer firmware. For research use only; not a medical device."""
