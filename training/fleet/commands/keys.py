"""`fleet init`, `renew` and `rotate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from models.io.console import json_option
from training.fleet.commands.common import PASSPHRASE, ask_secret, note, tell, unlock, with_fleet

if TYPE_CHECKING:
    from training.fleet.folder import Fleet

SHORT_PASSPHRASE = 12


def _checked_url(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    from models.protocol.enrolment import checked_url

    return text and checked_url(text)


_url_option = click.option(
    "--url", callback=_checked_url, help="The address at which devices reach the server."
)


@click.command()
@click.argument("fleet", type=Path)
@_url_option
@click.option(
    "--database",
    metavar="URL",
    envvar="BREATHPRINT_DATABASE",
    help="An empty PostgreSQL database, instead of SQLite.",
)
@json_option
def init(fleet: Path, url: str | None, database: str | None, as_json: bool) -> None:
    """Make a fleet's folder: its keys, update repository and database."""
    from training.fleet.folder import require_vacant
    from training.fleet.releases.signing import create_fleet

    require_vacant(fleet)
    create_fleet(fleet, _new_passphrase(PASSPHRASE, "Passphrase"), database, url or "")
    tell(
        as_json,
        {"fleet": str(fleet)},
        f"Made the fleet {fleet}. Back it up, and keep the passphrase apart from it.",
    )


@click.command()
@with_fleet
@_url_option
@json_option
def renew(fleet: "Fleet", url: str | None, as_json: bool) -> None:
    """Sign the releases afresh, which is due once a year, or change the server's address."""
    unlock(fleet).renew(url)
    _tell_expiry(fleet, as_json, "Renewed")


@click.command()
@with_fleet
@click.option(
    "--new-passphrase", is_flag=True, help="Also ask for a new passphrase (or BREATHPRINT_NEW_PASSPHRASE)."
)
@json_option
def rotate(fleet: "Fleet", new_passphrase: bool, as_json: bool) -> None:
    """Replace the fleet's keys. Each device gives up the old ones at its next sync."""
    from training.fleet.releases.signing import rotate_keys

    old = ask_secret(PASSPHRASE, "Passphrase")
    rotate_keys(
        fleet, old, _new_passphrase("BREATHPRINT_NEW_PASSPHRASE", "New passphrase") if new_passphrase else old
    )
    _tell_expiry(fleet, as_json, "Replaced the keys")


def _new_passphrase(variable: str, prompt: str) -> str:
    passphrase = ask_secret(variable, prompt, is_new=True)
    if len(passphrase) < SHORT_PASSPHRASE:
        note(
            "Whoever copies the folder could guess so short a passphrase; `fleet rotate --new-passphrase` changes it."
        )
    return passphrase


def _tell_expiry(fleet: "Fleet", as_json: bool, done: str) -> None:
    from training.fleet.releases.repository import current

    expires = f"{current(fleet.repository).expires:%Y-%m-%d}"
    tell(as_json, {"expires": expires}, f"{done}. The signatures hold until {expires}.")
