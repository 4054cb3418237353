"""What the fleet's subcommands share."""

import functools
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from models.assays.table import ASSAYS
from models.errors import InputError
from models.io.console import print_json, printable

if TYPE_CHECKING:
    from training.fleet.folder import Fleet
    from training.fleet.releases.signing import Signer

PASSPHRASE = "BREATHPRINT_PASSPHRASE"
assay_option = click.option("--assay", type=click.Choice(list(ASSAYS)), help="Only this assay's tests.")


def with_fleet(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the FLEET argument, and passes it to the command opened."""

    @functools.wraps(command)
    def opened(fleet: Path, **given: object) -> None:
        from training.fleet.folder import open_fleet

        with open_fleet(fleet) as found:
            command(found, **given)

    return click.argument("fleet", type=Path)(opened)


def ask_secret(variable: str, prompt: str, *, is_new: bool = False) -> str:
    """Never an option, which other users of the machine could read."""
    if secret := os.environ.get(variable):
        return secret
    if not sys.stdin or not sys.stdin.isatty():
        raise InputError(f"there is no terminal to ask for the {prompt.lower()} on; set {variable}")
    return str(click.prompt(prompt, hide_input=True, confirmation_prompt=is_new, err=True))


def unlock(fleet: "Fleet") -> "Signer":
    from training.fleet.releases.signing import Signer

    return Signer(fleet, ask_secret(PASSPHRASE, "Passphrase"))


def tell(as_json: bool, fields: Mapping[str, object], text: str) -> None:
    if as_json:
        print_json(dict(fields))
    else:
        click.echo(printable(text))


def note(text: str | None) -> None:
    if text:
        click.echo(printable(text), err=True)


def require_outside(fleet: "Fleet", out: Path) -> None:
    """Raises InputError unless `out` can be a file that harms nothing of the fleet's."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out}: --out must name a file in a folder that exists")
    if out.resolve().is_relative_to(fleet.path.resolve()) and out.exists():
        raise InputError(f"{out}: --out would overwrite a file in the fleet's folder")
