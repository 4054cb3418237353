"""`breathprint clock`"""

import click

from device.commands._options import state_option
from device.identifiers import checked_code
from device.state_folder import StateFolder
from models.io.console import json_option, print_json


@click.command()
@state_option
@click.option("--reset", is_flag=True, help="Forget a last known time that lies in the future. It is logged.")
@click.option("--operator", metavar="ID", help="Who resets it.")
@json_option
def command(state: StateFolder, reset: bool, operator: str | None, as_json: bool) -> None:
    """Print the time that records get. It never runs backwards unless it is reset."""
    if reset != (operator is not None):
        raise click.UsageError("--reset and --operator go together")
    from device.store import Store
    from models.records.details import ClockReset

    with Store(state, create=False) as store:
        if operator is not None:
            was = store.clock.now().utc.isoformat(timespec="seconds")
            store.append(ClockReset(operator=checked_code("operator", operator), was=was))
            store.forget_time()
        now = store.clock.now()
    time = now.utc.isoformat(timespec="seconds")
    if as_json:
        print_json({"time": time, "clock_trusted": now.trusted})
    else:
        click.echo(time + ("" if now.trusted else " (clock not trusted)"))
