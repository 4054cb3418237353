"""Moving samples and models by USB stick, from the buttons of a device that is in no fleet."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from device.codes import describe
from device.config import Config
from device.errors import DeviceError
from device.export import export_cohort
from device.replies import StickExport
from device.requests import ExportToStick, InstallFromStick
from device.store import Store
from device.supervisors import require_supervisor
from device.updates.activation import activate
from models.analysis.bundle import MAX_FILE_BYTES, decode_bundle
from models.analysis.objections import find_objections, require_allowed
from models.errors import InputError
from models.io.files import read_bytes
from models.records.details import ModelActivated


def export_to_stick(store: Store, config: Config, job: ExportToStick) -> StickExport:
    """One cohort for each assay, in a new folder. Raises DeviceError or InputError."""
    by = (job.operator, require_supervisor(config, job.supervisor, job.operator, "an export"))
    # Two exports may fall in one minute, and two devices may share the stick.
    name = f"samples-{store.clock.now().utc.astimezone(config.zone):%Y-%m-%d-%H%M}-{secrets.token_hex(2)}"
    folder = _the_stick(store, config) / name
    try:
        exports = [export_cohort(store, assay, folder / assay, by=by) for assay in config.assays]
    except OSError as error:
        raise _refusal("stick_failed", error.strerror or "") from error
    os.sync()  # the operator pulls the stick out as soon as the display says so
    if not (samples := sum(len(export.samples) for export in exports)):
        raise _refusal("no_samples")
    return StickExport(
        folder=name, samples=samples, unreadable=sum(len(export.unreadable) for export in exports)
    )


def install_from_stick(store: Store, config: Config, job: InstallFromStick) -> ModelActivated:
    """The one bundle at the top of the stick. An unfit one is refused. Raises DeviceError or InputError."""
    supervisor = require_supervisor(config, job.supervisor, job.operator, "installing a model")
    # A Mac leaves a hidden "._" file beside each file that it copies.
    bundles = [path for path in _the_stick(store, config).glob("[!.]*") if path.suffix.lower() == ".bundle"]
    if len(bundles) != 1:
        raise _refusal("no_bundle", f"the stick holds {len(bundles)}")
    path, source = bundles[0], f"stick, by {job.operator} and {supervisor}"
    try:
        data = read_bytes(path, MAX_FILE_BYTES)
        found = activate(
            store.state,
            data,
            source=source,
            vet=lambda: require_allowed(find_objections(decode_bundle(data), path), set(), "install"),
            reload=False,
        )
    except InputError as error:
        raise _refusal("model_refused", str(error)) from error
    return ModelActivated(**found.to_json(), source=source)


def _the_stick(store: Store, config: Config) -> Path:
    if store.state.is_enrolled:
        raise _refusal("in_a_fleet")
    sticks: list[Path] = []
    for folder in config.sync.stick_folders:
        with suppress(OSError):
            # Under emulation, any folder there stands in for a stick.
            sticks += [
                path for path in folder.iterdir() if path.is_mount() or (config.emulate and path.is_dir())
            ]
    if len(sticks) != 1:
        raise _refusal("no_stick", f"found {len(sticks)}")
    return sticks[0]


def _refusal(code: str, detail: str = "") -> DeviceError:
    return DeviceError(describe(code, detail), code)
