"""`breathprint sync`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.errors import InputError
from models.io.console import json_option, print_error, print_json, printable

if TYPE_CHECKING:
    from device.sync.session import Summary


@click.command()
@state_option
@click.argument("place", metavar="[FOLDER|URL]", required=False)
@click.option("--all", "everything", is_flag=True, help="Send again what was sent, for a fleet that lost it.")
@json_option
def command(state: StateFolder, place: str | None, everything: bool, as_json: bool) -> None:
    """Send results and take updates, by a stick's FOLDER or the fleet's server.

    A URL that works is remembered. The daemon need not be running.
    """
    from device.sync.session import open_session
    from models.protocol.enrolment import checked_url

    with open_session(state) as session:
        if place and "://" not in place:
            from device.sync.by_stick import sync_with_stick

            sync_with_stick(session, Path(place), everything=everything)
        elif url := place or session.notes.url or session.enrolment.url:
            from device.sync.network import sync_with_server

            sync_with_server(session, checked_url(url), everything=everything)
        else:
            raise InputError("the fleet has given no address; name its URL, or a stick's folder")
    summary = session.summary
    if as_json:
        fields = vars(summary.update) | vars(summary)
        print_json({name: value for name, value in fields.items() if name != "update"})
    else:
        click.echo("\n".join(map(printable, _lines(summary))))
    for problem in summary.problems:
        print_error(problem)
    if summary.problems:
        raise SystemExit(1)


def _lines(summary: "Summary") -> Iterator[str]:
    carried = f" On the stick: {summary.carried}." if summary.carried else ""
    yield f"Results acknowledged: {summary.sent}. Unsent: {summary.unsent}.{carried}"
    if summary.decisions:
        yield f"Reviewers' decisions received: {summary.decisions}."
    if summary.pending_time:
        from device.store.time_jumps import describe_pending

        yield describe_pending(summary.pending_time)
    if summary.restored:
        yield f"Records that took back corrections from the fleet: {summary.restored}."
    for assay, model in summary.update.activated.items():
        yield f"Model {model} is now active for the {assay} assay."
    for assay in summary.update.removed:
        yield f"The {assay} model was withdrawn."
    for assay in summary.update.waiting:
        yield f"The new {assay} model needs newer software, and waits for it."
    if summary.update.software:
        yield f"Software {summary.update.software} has arrived, and will be installed between tests."
    if summary.update.stale:
        yield "The updates on offer are older than this device's, and were refused."
