"""`breathprint verify`"""

import getpass

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.io.console import json_option, print_json, printable


@click.command()
@state_option
@click.option(
    "--rebuild", is_flag=True, help="If the database is damaged, keep it aside and save what is intact."
)
@json_option
def command(state: StateFolder, rebuild: bool, as_json: bool) -> None:
    """Check the database, the audit trail and the raw samples. Exits with 1 if any is damaged."""
    from device.control import NotRunning, request
    from device.requests import RebuildStore
    from device.store.verify import rebuild_store, verify_store

    rebuilt = None
    if rebuild and verify_store(state, samples=False):
        try:
            rebuilt = request(state, RebuildStore(getpass.getuser()))
        except NotRunning:
            with state.lock():
                rebuilt = rebuild_store(state, getpass.getuser())
    problems = verify_store(state)
    if as_json:
        print_json({"intact": not problems, "problems": problems, "rebuilt": rebuilt and rebuilt.to_json()})
    else:
        if rebuilt:
            click.echo(
                f"Rebuilt: {rebuilt.saved} events saved, {rebuilt.missing} lost. "
                f"The old files are in {rebuilt.kept_in}."
            )
        click.echo("\n".join(map(printable, problems)) or "The store is intact.")
        if problems and not rebuild:
            click.echo("With --rebuild, a damaged database is kept aside and its intact events are saved.")
    if problems:
        raise SystemExit(1)
