"""Making a bundle the active model, for `model install` and for a fleet's updates.

A kill at any point leaves the old model or the new one active, whole.
"""

import json
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from device.control import request
from device.errors import DeviceError
from device.requests import ReloadModels
from device.state_folder import PRIVATE_FILE, StateFolder
from device.store import Store
from models.errors import BundleError
from models.io.files import sync_folder, write_atomically
from models.records.assay import Assay
from models.records.details import DaemonStarted, ModelActivated, ModelRefused
from models.records.message import Message

SELF_TEST_TIMEOUT_S = 300
SIMULATED_ON_REAL = "it was trained on simulated data, and never runs on a real sensor"


class CheckedModel(Message, frozen=True, kw_only=True):
    """A bundle that has passed its self-test."""

    model: str
    assay: Assay
    simulated: bool


def slots(state: StateFolder, assay: str) -> tuple[Path, Path]:
    """The active bundle, and the last good one before it."""
    return state.models / f"{assay}.bundle", state.models / f"{assay}.previous.bundle"


def activate(
    state: StateFolder,
    data: bytes,
    *,
    source: str,
    assay: str | None = None,
    vet: Callable[[], Sequence[str]] = tuple,
    reload: bool = True,
) -> CheckedModel:
    """Returns once a running daemon has switched to the bundle. The daemon itself passes `reload=False`.

    `vet` runs after the self-test. It raises BundleError, or returns the objections that the user overrode.
    Logs `model_activated` or `model_refused` with the `source`. Raises BundleError, and then nothing has changed.
    """
    with state.lock("activation", wait=True), Store(state) as store:
        staged = state.models / "staged.bundle"
        try:
            for leftover in state.models.glob(".*.part"):
                leftover.unlink()
            write_atomically(staged, data, PRIVATE_FILE)
            found = self_test(staged, state)
            if assay not in (None, found.assay):
                raise BundleError(f"it is a model for the {found.assay} assay, not {assay}", "wrong_kind")
            if found.simulated and store.newest(DaemonStarted, emulated=False):
                raise BundleError(SIMULATED_ON_REAL, "simulated")
            overrides = tuple(vet())
            active, previous = slots(state, found.assay)
            if not (active.exists() and active.read_bytes() == data):
                _keep_if_good(active, previous)
                staged.replace(active)
                sync_folder(state.models)
        except BundleError as error:
            store.append(ModelRefused(source=source, code=error.code, message=str(error)))
            raise
        finally:
            staged.unlink(missing_ok=True)
        store.append(ModelActivated(**found.to_json(), source=source, overrides=overrides))
    if reload:
        tell_daemon(state)
    return found


def tell_daemon(state: StateFolder) -> None:
    """That the models have changed. If it does not hear, it still looks before each test."""
    with suppress(DeviceError):
        request(state, ReloadModels(), timeout_s=SELF_TEST_TIMEOUT_S)


def self_test(bundle: Path, device: StateFolder | None = None) -> CheckedModel:
    """Runs the known-answer check where a crash or a hang can do no harm. Raises BundleError.

    With a `device`, it also checks that its settings allow the model's.
    """
    command = [sys.executable, "-P", "-m", "device.updates.self_test", str(bundle)]
    command += [str(device.path)] if device else []
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SELF_TEST_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise BundleError(f"its self-test ran for over {SELF_TEST_TIMEOUT_S} s", "self_test") from None
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = signal.strsignal(-done.returncode) if done.returncode < 0 else last_words
        raise BundleError(f"its self-test crashed ({cause})", "self_test")
    verdict = json.loads(done.stdout.splitlines()[-1])
    if "error" in verdict:
        raise BundleError(verdict["error"], verdict["code"])
    return CheckedModel.from_json(verdict)


def _keep_if_good(active: Path, previous: Path) -> None:
    """A model that no longer passes must not push out the one that the device fell back to."""
    if active.exists():
        with suppress(BundleError):
            self_test(active)
            write_atomically(previous, active.read_bytes(), PRIVATE_FILE)
