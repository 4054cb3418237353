"""Checking each part of a device."""

from collections.abc import Iterator

from device.acquire import open_instruments
from device.config import Config
from device.doctor.check import Check
from device.doctor.parts import check_parts
from device.doctor.software import check_software
from device.replies import Status
from device.state_folder import StateFolder


def examine(state: StateFolder, config: Config, status: Status | None) -> Iterator[Check]:
    """`status` is that of the running daemon, if there is one."""
    if status is None:
        with state.lock(), open_instruments(config, state.path) as rig:
            yield from check_parts(rig)
    else:
        yield Check("daemon", "ok" if status.ready else "fault", "ready" if status.ready else "not ready")
        for problem in status.problems:
            yield Check("daemon", "fault", problem)
        fix = "To probe each one, stop the daemon (`sudo systemctl stop breathprint`) and run this again."
        yield Check("parts", "warning", "not probed, since the daemon holds them", fix)
    yield from check_software(state, config, status)
