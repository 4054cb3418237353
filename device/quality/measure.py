"""Running a calibration or a control on the instruments. Both raise Fault, and the caller stores what they give."""

import dataclasses
import threading
from functools import partial

from msgspec.structs import replace

from device.acquire import Instruments
from device.acquire.capture import Progress
from device.config import Config
from device.quality.references import ACQUISITIONS, REFERENCES, failed
from device.quality.runs import Failure, circumstances
from models.records.assay import Standard
from models.records.quality import Calibration, Control
from models.records.samples import Assay


def instruction(config: Config, assay: Assay) -> str:
    """What the operator does before a calibration or a control; both measure the same reference."""
    return f"Put {REFERENCES[assay](config.controls).name} in the holder and close the lid."


def calibrate(
    rig: Instruments,
    assay: Assay,
    substance: Standard | None = None,
    *,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Calibration:
    limits = rig.config.controls
    reference = REFERENCES[assay](dataclasses.replace(limits, standard=substance or limits.standard))
    emulated = reference.emulated() if rig.simulated else None
    capture = rig.capture(
        assay, acquisitions=ACQUISITIONS, progress=progress, cancel=cancel, emulated_sample=emulated
    )
    start = partial(Calibration, **circumstances(rig.config, assay))
    try:
        run = reference.calibrate(start(passed=True, title="Calibrated", message=""), capture.sample)
    except Failure as failure:
        return start(passed=False, title="Not calibrated", message=str(failure))
    return replace(run, message=f"{run.message} Now run a control.", instrument=capture.details.instrument)


def run_control(
    rig: Instruments,
    assay: Assay,
    calibration: Calibration | None,
    *,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Control:
    """Measures the reference as a test would be measured, calibration and all."""
    reference = REFERENCES[assay](rig.config.controls)
    capture = rig.capture(
        assay,
        acquisitions=ACQUISITIONS,
        calibration=calibration,
        progress=progress,
        cancel=cancel,
        emulated_sample=reference.emulated() if rig.simulated else None,
    )
    run = Control(passed=True, title="Control passed", message="", **circumstances(rig.config, assay))
    try:
        return reference.check(run, capture.sample, calibration)
    except Failure as failure:
        return failed(run, str(failure))
