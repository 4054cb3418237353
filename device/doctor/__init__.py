"""Checking each part of a device."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from device.acquire import open_instruments
from device.config import Config
from device.doctor.check import Check
from device.doctor.parts import check_parts
from device.doctor.software import check_software
from device.replies import Status
from device.state_folder import StateFolder


def examine(
    state: StateFolder, config: Config, status: Status | None, trace: Path | None = None
) -> Iterator[Check]:
    """`status` is that of the running daemon, if there is one. Exchanges with instruments go to `trace`."""
    if status is None:
        with state.lock(), open_instruments(config, state.path, trace) as rig:
            yield from (replace(check, is_hardware=True) for check in _timed(check_parts(rig)))
    else:
        yield Check("daemon", "ok" if status.ready else "fault", "ready" if status.ready else "not ready")
        for problem in status.problems:
            yield Check("daemon", "fault", problem)
        fix = "To probe each one, stop the daemon (`sudo systemctl stop breathprint`) and run this again."
        yield Check("parts", "warning", "not probed, since the daemon holds them", fix)
    yield from _timed(check_software(state, config, status))


def _timed(checks: Iterator[Check]) -> Iterator[Check]:
    began = time.monotonic()
    for check in checks:
        yield replace(check, seconds=round(time.monotonic() - began, 3))
        began = time.monotonic()
