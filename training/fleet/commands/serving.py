"""`fleet serve`, `user` and `stick`: the ways in and out."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from models.errors import InputError
from models.io.console import json_option, print_error
from training.fleet.commands.common import ask_secret, note, tell, with_fleet

if TYPE_CHECKING:
    from training.fleet.folder import Fleet

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@with_fleet
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs --cert.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8735, show_default=True, help="0 takes a free one."
)
@click.option("--cert", type=_FILE, help="The TLS certificate, in PEM.")
@click.option("--key", type=_FILE, help="Its private key, unless that is in the same file.")
@json_option
def serve(fleet: "Fleet", host: str, port: int, cert: Path | None, key: Path | None, as_json: bool) -> None:
    """Serve the devices and the pages until stopped. Needs no passphrase."""
    if key and not cert:
        raise click.UsageError("--key needs --cert")
    import logging
    import sys

    from training.fleet.db.schema import users
    from training.fleet.overview import signature_warning
    from training.fleet.web import server

    def announce(url: str) -> None:
        tell(as_json, {"url": url}, f"Serving {fleet.path} at {url}")
        sys.stdout.flush()
        with fleet.database.reading() as connection:
            if not connection.execute(users.select().limit(1)).first():
                note(
                    f"Nobody can log in to the pages yet: run `breathprint-lab fleet user {fleet.path} NAME`."
                )
        note(signature_warning(fleet))

    logging.basicConfig(format="%(asctime)s %(levelname)s: %(message)s")
    server.serve(fleet, host, port, cert, key, announce)


@click.command()
@with_fleet
@click.argument("name")
@click.option("--remove", is_flag=True, help="Remove the user, whose reviews stay.")
@json_option
def user(fleet: "Fleet", name: str, remove: bool, as_json: bool) -> None:
    """Let NAME log in to the pages, or set a new password (asked for, or BREATHPRINT_PASSWORD)."""
    from training.fleet.users import remove_user, set_password

    password = "" if remove else ask_secret("BREATHPRINT_PASSWORD", "Password", is_new=True)
    with fleet.database.writing() as connection:
        if not remove:
            set_password(connection, name, password)
        elif not remove_user(connection, name):
            raise InputError(f"there is no user named {name}")
    tell(as_json, {"user": name, "removed": remove}, f"{name} can {'no longer' if remove else 'now'} log in.")


@click.command()
@with_fleet
@click.argument("folder", type=Path)
@json_option
def stick(fleet: "Fleet", folder: Path, as_json: bool) -> None:
    """Take results off a USB stick, and put updates and receipts on it. Needs no passphrase."""
    from training.fleet.overview import signature_warning
    from training.fleet.sync.by_stick import visit_stick

    if not folder.exists():
        folder.mkdir()
        note(f"There was no {folder}, so it was made. If that should be a stick, it is not mounted.")
    visit = visit_stick(fleet, folder)
    for refusal in visit.refused:
        note(f"Left on the stick: {refusal}")
    note(signature_warning(fleet))
    senders = f" from {', '.join(visit.devices)}" if visit.devices else ""
    ending = "" if visit.problem else " The stick is ready for any device."
    tell(as_json, asdict(visit), f"New results{senders}: {visit.results}.{ending}")
    if visit.problem:
        print_error(visit.problem)
        raise SystemExit(1)
