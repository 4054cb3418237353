"""The `breathprint-lab` command."""

from importlib.util import find_spec

import click

from models.errors import InputError
from models.io.console import Commands


@click.group(cls=Commands, package="training.commands")
@click.version_option(package_name="breathprint")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Train, evaluate and deliver Breathprint's models. For research use only."""
    if ctx.invoked_subcommand != "inspect" and not find_spec("skl2onnx"):
        raise InputError("this command needs the lab extra: in the checkout, run pip install '.[lab]'")
