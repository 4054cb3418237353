"""`breathprint-lab simulate`."""

import click

from training.simulate import filter_command, spectrum_command


@click.group(commands={"filter": filter_command.command, "spectrum": spectrum_command.command})
def command() -> None:
    """Write a simulated cohort. Whatever comes from it is marked as simulated."""
