"""What the commands that use the instruments share. They go through the daemon if one is running."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from device.commands._options import config_option, state_option
from device.errors import DeviceError
from device.state_folder import StateFolder
from models.errors import InputError
from models.io.console import print_json, printable

if TYPE_CHECKING:
    from device.replies import Status
    from device.requests import Calibrate, OverrideLock, Request, RunControl
    from models.records.quality import QualityRun

F = TypeVar("F", bound=Callable[..., Any])

optional_operator = click.option(
    "--operator", default="", metavar="ID", help="Who is doing this, for the audit trail."
)


def device_options(command: F) -> F:
    """Passes `state`, `config_path` and `emulate`."""
    emulate = click.option("--emulate", is_flag=True, help="Use emulated hardware.")
    return state_option(config_option(emulate(command)))


def daemon_status(state: StateFolder, emulate: bool) -> Status | None:
    """None if no daemon is running."""
    from device.control import NotRunning, request_status

    try:
        status = request_status(state)
    except NotRunning:
        return None
    if emulate and not status.emulated:
        raise InputError(
            f"the daemon on {state.path} drives real hardware; use another --state with --emulate"
        )
    return status


def run_job(
    state: StateFolder, config_path: Path | None, emulate: bool, job: Calibrate | RunControl | OverrideLock
) -> QualityRun:
    from device.control import request_job
    from models.records.quality import QualityRun

    if not job.operator:
        raise click.UsageError("give --operator, for the audit trail")
    if daemon_status(state, emulate):
        asked: Request[QualityRun] = job
        return request_job(state, asked)

    import signal
    import threading

    from device.acquire import open_instruments
    from device.config import load_config
    from device.daemon.active_models import ActiveModels
    from device.daemon.checks import checked_job
    from device.daemon.jobs import JobRunner
    from hw.faults import Fault

    config = load_config(config_path, emulate=emulate)
    checked = checked_job(job, config)
    no_models = ActiveModels(state, config, given={}, defaults={})  # never refreshed, so it loads none
    # No stop hook follows this process, so a dropped terminal must end the exposure and not just kill it.
    cancel = threading.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop_signal, lambda *_: cancel.set())
    with state.lock(), open_instruments(config, state.path) as rig:
        try:
            run = JobRunner(state, config, rig, no_models).run(checked, lambda _: None, cancel)
        except Fault as fault:
            raise DeviceError(str(fault), fault.code) from fault
    assert isinstance(run, QualityRun)
    return run


def print_run(run: QualityRun, as_json: bool, **extra: str) -> None:
    if as_json:
        print_json(run.to_json() | extra)
    else:
        mark = " (simulated)" if run.simulated else ""
        click.echo(printable(f"{run.assay}: {run.title}{mark}. {run.message}"))
