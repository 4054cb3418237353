"""A new release shows that it works on this device, using a copy of the state. It runs as the daemon's user."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from device.errors import DeviceError
from device.state_folder import StateFolder
from device.store.verify import verify_store
from device.updates.activation import slots
from device.updates.self_test import load_checked
from models.assays.table import ASSAYS
from models.demo import demo_bundle
from models.errors import BundleError, InputError

_LOOK_S = 0.2
# What fetches and installs the next release. The daemon loads none of it, so its start shows nothing about them.
_UPDATE_MODULES = (
    "device.commands.sync",
    "device.sync.by_stick",
    "device.sync.network",
    "device.updates.software.updater",
)


def try_release(state: StateFolder, config: Path | None) -> None:
    """Raises DeviceError with the reason. systemd limits the time."""
    _check_replaceable()
    copy = StateFolder(state.path / "trial")
    with state.lock():
        try:
            _copy(state, copy)
            _migrate(copy)
            _start(copy, config)
            _check_models(copy)
        finally:
            shutil.rmtree(copy.path, ignore_errors=True)


def _check_replaceable() -> None:
    """A release that cannot sync could never be withdrawn or replaced, and no result would leave the device."""
    for module in _UPDATE_MODULES:
        try:
            import_module(module)
        except Exception as error:
            raise DeviceError(f"it could not take a later update ({error})", "trial") from error


def _copy(state: StateFolder, copy: StateFolder) -> None:
    """Without the enrolment, so that the copy never syncs, and without the raw samples, which are large."""
    shutil.rmtree(copy.path, ignore_errors=True)
    copy.create()
    with state.lock("sync", wait=True), state.lock("activation", wait=True):
        for path in [*state.path.iterdir(), *state.models.iterdir()]:
            if path.is_file():
                shutil.copyfile(path, copy.path / path.relative_to(state.path))


def _migrate(copy: StateFolder) -> None:
    try:
        problems = verify_store(copy, samples=False) if copy.database.exists() else []
    except (DeviceError, InputError) as error:
        problems = [str(error)]
    if problems:
        cause = problems[0].replace(f"{copy.database}: ", "")
        raise DeviceError(f"it cannot take over the stored results: {cause}", "trial")


def _start(copy: StateFolder, config: Path | None) -> None:
    """The real daemon on the real instruments, stopped as soon as it says that it is ready."""
    command = [sys.executable, "-P", "-m", "device", "run", "--state", str(copy.path)]
    if config:
        command += ["--config", str(config)]
    log = copy.path / "log.txt"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices, log.open("wb") as errors:
        notices.bind("")  # the kernel picks a name
        notices.settimeout(_LOOK_S)
        env = os.environ | {"NOTIFY_SOCKET": "@" + notices.getsockname()[1:].decode()}
        with subprocess.Popen(command, env=env, stderr=errors) as daemon:
            is_ready = False
            while not is_ready and daemon.poll() is None:
                with suppress(TimeoutError):
                    is_ready = b"READY=1" in notices.recv(4096)
            daemon.terminate()
    if not is_ready or daemon.returncode:
        last_line = log.read_text(errors="replace").strip().rpartition("\n")[2].removeprefix("Error: ")
        raise DeviceError(f"it does not start ({last_line or f'status {daemon.returncode}'})", "trial")


def _check_models(copy: StateFolder) -> None:
    """With no model installed, the demo model still shows that the libraries compute correctly."""
    for assay in ASSAYS:
        active = slots(copy, assay)[0]
        try:
            load_checked(active if active.exists() else demo_bundle(assay))
        except BundleError as error:
            raise DeviceError(f"the {assay} model does not work with it: {error}", "trial") from error
