"""`breathprint clock`"""

import click

from device.commands._options import state_option
from device.identifiers import checked_code
from device.state_folder import StateFolder
from models.io.console import json_option, print_json


@click.command()
@state_option
@click.option("--reset", is_flag=True, help="Forget a last known time that lies in the future. It is logged.")
@click.option(
    "--accept/--refuse", default=None, help="Say whether a fleet's time, far ahead of this one, is right."
)
@click.option("--operator", metavar="ID", help="Who resets it, or answers.")
@json_option
def command(
    state: StateFolder, reset: bool, accept: bool | None, operator: str | None, as_json: bool
) -> None:
    """Print the time that records get. It never runs backwards unless it is reset."""
    if reset + (accept is not None) != (operator is not None):
        raise click.UsageError("--operator goes with one of --reset, --accept and --refuse")
    from device.store import Store
    from device.store.time_jumps import confirm_time, describe_pending, pending_time
    from models.records.details import ClockReset

    with Store(state, create=False) as store:
        if operator is not None and accept is not None:
            confirm_time(store, checked_code("operator", operator), accept)
        elif operator is not None:
            was = store.clock.now().utc.isoformat(timespec="seconds")
            store.append(ClockReset(operator=checked_code("operator", operator), was=was))
            store.forget_time()
        now, offered = store.clock.now(), pending_time(store)
    time = now.utc.isoformat(timespec="seconds")
    if as_json:
        print_json(
            {"time": time, "clock_trusted": now.trusted, "pending_time": offered and offered.isoformat()}
        )
        return
    click.echo(time + ("" if now.trusted else " (clock not trusted)"))
    if offered:
        click.echo(describe_pending(offered.isoformat()))
