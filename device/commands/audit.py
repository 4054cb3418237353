"""`breathprint audit`"""

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.io.console import json_option, print_json, printable


@click.command()
@state_option
@json_option
def command(state: StateFolder, as_json: bool) -> None:
    """Print the audit trail. It holds every test, amendment, control, override and model change."""
    from device.store import Store

    with Store(state, create=False) as store:
        for event in store.select("ORDER BY sequence"):
            if as_json:
                links = {"previous": event.previous.hex(), "hash": event.hash.hex()}
                print_json(event.stamp() | {"kind": event.kind, "details": event.details} | links)
            else:
                doubt = " " if event.clock_trusted else "?"
                # The line is cut, often before the event's own mark.
                mark = "[simulated] " if event.details.get("simulated") else ""
                start = f"{event.sequence:>6}  {event.time}{doubt} {event.kind:<15}"
                click.echo(printable(f"{start} {mark}{event.text[:200]}"))
        store.check_end()
