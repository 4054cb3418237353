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
@click.option("--site", "sites", metavar="NAME", multiple=True, help="Show only this site. Can be repeated.")
@click.option("--all-sites", is_flag=True, help="Show every site again.")
@json_option
def user(
    fleet: "Fleet", name: str, remove: bool, sites: tuple[str, ...], all_sites: bool, as_json: bool
) -> None:
    """Let NAME log in to the pages, or set a new password (asked for, or BREATHPRINT_PASSWORD).

    For a known user, --site and --all-sites change only the sites.
    """
    if sum(map(bool, (remove, sites, all_sites))) > 1:
        raise click.UsageError("give only one of --remove, --site and --all-sites")
    from training.fleet import users
    from training.fleet.sites import find_site

    with fleet.database.reading() as connection:
        known, chosen = users.find_user(connection, name), [find_site(connection, site) for site in sites]
    if remove and not known:
        raise InputError(f"there is no user named {name}")
    keeps_password = remove or (known and (sites or all_sites))
    password = None if keeps_password else ask_secret("BREATHPRINT_PASSWORD", "Password", is_new=True)
    allowed = chosen or (known.sites if known and not all_sites else None)
    with fleet.database.writing() as connection:
        if password is not None:
            users.set_password(connection, name, password)
        users.set_sites(connection, name, allowed)
        if remove:
            users.remove_user(connection, name)
    text = "no longer log in" if remove else f"now log in, and sees {', '.join(allowed or ['every site'])}"
    tell(as_json, {"user": name, "removed": remove, "sites": allowed}, f"{name} can {text}.")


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
