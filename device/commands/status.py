"""`breathprint status`"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.io.console import json_option, print_json, printable

if TYPE_CHECKING:
    from device.replies import Status


@click.command()
@state_option
@json_option
def command(state: StateFolder, as_json: bool) -> None:
    """Say whether the device is ready, and with which models. Exits with 0 once it is."""
    from device.control import request_status

    status = request_status(state)
    if as_json:
        print_json(status.to_json())
    else:
        click.echo("\n".join(map(printable, _lines(status))))
    if not status.ready:
        raise SystemExit(1)


def _lines(status: Status) -> Iterator[str]:
    condition = "Not ready" if not status.ready else "Busy" if status.busy else "Ready"
    yield condition + (f" (simulated; front panel at {status.panel})" if status.emulated else "")
    if status.time:  # the store could be read
        for assay, model in status.models.items():
            blocked = f"; blocked by {status.blocked[assay]}" if assay in status.blocked else ""
            using = f"model {model}" if model else "no model, collecting samples"
            yield f"{assay}: {using}{blocked}. {status.controls[assay].summary}"
            if failed := status.controls[assay].run:
                yield f"  {failed.message}"
            if alarm := status.drift.get(assay):
                yield f"  Drift alarm. {alarm.message} {' '.join(record[:8] for record in alarm.in_doubt)}"
        yield f"Unsent records: {status.unsent}" + ("" if status.enrolled else " (in no fleet)")
        yield f"Time: {status.time}" + ("" if status.clock_trusted else " (clock not trusted)")
        if status.pending_time:
            from device.store.time_jumps import describe_pending

            yield describe_pending(status.pending_time)
    yield f"Free space: {status.free_mb} MB"
    for problem in status.problems:
        yield f"Problem: {problem}"
