"""Running a calibration or a control on the instruments, and storing what comes of it."""

import dataclasses
import threading

from msgspec.structs import replace

from device.acquire import Instruments
from device.acquire.capture import Progress
from device.codes import describe
from device.config import Config
from device.errors import DeviceError
from device.quality.calibration import (
    check_near,
    current_calibration,
    latest_calibration,
    strength_at_calibration,
)
from device.quality.messages import CALIBRATED, CONTROL_PASSED
from device.quality.references import ACQUISITIONS, REFERENCES, Reference
from device.quality.runs import Failure, failed, start_run
from device.requests import Calibrate, RunControl
from device.store import Store
from device.supervisors import require_supervisor
from hw.faults import Fault
from models.records.assay import Assay
from models.records.quality import Calibration, Control

# These say nothing of the instrument, so a control that ends in one locks nothing.
_HARMLESS_FAULTS = ("cancelled", "lid_open", "not_fitted", "port_busy", "bad_replay")


def calibrate(
    store: Store,
    rig: Instruments,
    job: Calibrate,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Calibration:
    """Raises Fault, or InputError for a supervisor who is none."""
    config, limits = rig.config, rig.config.controls
    if job.supervisor:
        require_supervisor(config, job.supervisor, job.operator, "a calibration far from the last one")
    reference = REFERENCES[job.assay](dataclasses.replace(limits, standard=job.substance or limits.standard))
    emulated = reference.emulated() if rig.simulated else None
    capture = rig.capture(
        job.assay, acquisitions=ACQUISITIONS, progress=progress, cancel=cancel, emulated_sample=emulated
    )
    run = Calibration(
        operator=job.operator, supervisor=job.supervisor, **start_run(config, job.assay, CALIBRATED)
    )
    try:
        run = replace(reference.calibrate(run, capture.sample), instrument=capture.details.instrument)
        last = latest_calibration(store, config, job.assay)
        before = last.details if last else _built_in(reference, config, job.assay)
        if before and not job.supervisor:
            check_near(run, before, limits)
    except Failure as failure:
        run = failed(run, failure)
    store.append(run)
    return run


def run_control(
    store: Store,
    rig: Instruments,
    job: RunControl,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Control:
    """Measures the reference as a test would be measured. Raises DeviceError, or Fault once it is stored."""
    config = rig.config
    reference = REFERENCES[job.assay](config.controls)
    baseline = strength_at_calibration(store, config, job.assay)
    if not (
        baseline := baseline
        or (None if config.controls.required else _built_in(reference, config, job.assay))
    ):
        raise DeviceError(
            describe("not_calibrated", f"a control needs one with {reference.name}"), "not_calibrated"
        )
    event, calibration = current_calibration(store, config, job.assay) or (None, None)
    run = Control(
        operator=job.operator,
        calibration=event.id if event else None,
        **start_run(config, job.assay, CONTROL_PASSED),
    )
    try:
        capture = rig.capture(
            job.assay,
            acquisitions=ACQUISITIONS,
            calibration=calibration,
            progress=progress,
            cancel=cancel,
            emulated_sample=reference.emulated() if rig.simulated else None,
        )
        run = reference.check(run, capture.sample, baseline)
    except Failure as failure:
        run = failed(run, failure)
    except Fault as fault:
        if fault.code not in _HARMLESS_FAULTS:
            store.append(failed(run, Failure(fault.code, detail=fault.detail)))
        raise
    store.append(run)
    return run


def _built_in(reference: Reference, config: Config, assay: Assay) -> Calibration | None:
    """An emulator knows how its own reference should look, even before it is calibrated."""
    if not config.emulate:
        return None
    return reference.calibrate(Calibration(**start_run(config, assay, CALIBRATED)), reference.emulated())
