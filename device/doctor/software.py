"""Checking the models, the store, the clock and the controls. Safe beside a running daemon."""

from collections.abc import Iterator

from device.config import Config
from device.doctor.check import Check
from device.errors import DeviceError
from device.quality.calibration import latest_calibration
from device.quality.controls import control_status
from device.replies import Status
from device.state_folder import StateFolder
from device.store import Store
from device.store.verify import verify_store
from device.updates.activation import SIMULATED_ON_REAL, self_test, slots
from models.demo import demo_bundle
from models.errors import BundleError
from models.records.samples import Assay


def check_software(state: StateFolder, config: Config, status: Status | None) -> Iterator[Check]:
    free_mb = state.free_mb()
    if free_mb < config.min_free_mb:
        yield Check(
            "disk", "fault", f"{free_mb} MB free", f"Tests need {config.min_free_mb} MB. Free some space."
        )
    else:
        yield Check("disk", "ok", f"{free_mb} MB free")
    for assay in config.assays:
        yield _model(state, config, assay)
    try:
        with Store(state) as store:
            problems = verify_store(state, samples=False)
            if not problems:
                yield Check("store", "ok", "its audit trail is intact")
                yield from _upkeep(store, config, status)
    except DeviceError as error:
        problems = [error.message]
    for problem in problems:
        yield Check("store", "fault", problem, "Run `breathprint verify`, and do as it says.")


def _model(state: StateFolder, config: Config, assay: Assay) -> Check:
    """With no model installed, the demo model still proves that the libraries compute correctly."""
    part, installed = f"{assay} model", slots(state, assay)[0]
    is_installed = installed.exists()
    fix = "Install it again with `breathprint model install`." if is_installed else "Run the installer again."
    try:
        found = self_test(installed if is_installed else demo_bundle(assay))
    except BundleError as error:
        return Check(
            part, "fault", f"the {'installed' if is_installed else 'demo'} model failed: {error}", fix
        )
    if not is_installed:
        return Check(part, "ok", "none is installed; the demo model passes its known answers here")
    if found.simulated and not config.emulate:
        return Check(part, "fault", SIMULATED_ON_REAL, "Install a model that was trained on real samples.")
    return Check(part, "ok", f"{found.model} passes its known answers")


def _upkeep(store: Store, config: Config, status: Status | None) -> Iterator[Check]:
    now = store.clock.now()
    if now.trusted:
        yield Check("clock", "ok", f"{now.utc:%Y-%m-%d %H:%M} UTC")
    else:
        fix = "Connect to a network, or fit a real-time clock. Until then, each boot needs a control."
        yield Check("clock", "warning", "not trusted, so times are flagged", fix)
    for assay in config.assays:
        if calibration := latest_calibration(store, config, assay):
            yield Check(f"{assay} setup", "ok", f"calibrated on {calibration.event.time[:10]}")
        else:
            fix = f"Run `breathprint calibrate {assay} --operator ID`."
            yield Check(f"{assay} setup", "warning", "never calibrated", fix)
        # A running daemon may have other limits than the file given here.
        control = (status and status.controls.get(assay)) or control_status(store, config, assay)
        if control.locked:
            fix = f"Run `breathprint qc {assay} --operator ID`."
            yield Check(f"{assay} control", "warning", control.summary, fix)
        else:
            yield Check(f"{assay} control", "ok", control.summary)
