"""Calibrating the Raman axis and the camera's flat field. A report is JSON, for the caller to store."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_args

from device.config import Config, Standard
from device.quality.report import FORMAT, Failure, Report, make_report
from hw.faults import Fault
from models.errors import InputError

if TYPE_CHECKING:
    from device.acquire import Instruments
    from device.quality.standards import Match
    from device.store import Event, Store
    from models.records.samples import Assay


def calibrate(
    rig: "Instruments",
    assay: "Assay",
    substance: str | None = None,
    *,
    progress: Callable[[float], None] | None = None,
    cancel: threading.Event | None = None,
) -> Report:
    """Measures the standard, or a blank filter, that is in the holder. Raises Fault or InputError."""
    from device.quality.measure import measure_blank, measure_standard

    substance = substance or rig.config.controls.standard
    if substance not in get_args(Standard):
        raise InputError(f"{substance!r} is not a known standard; use {', '.join(get_args(Standard))}")
    findings: dict[str, Any]
    try:
        if assay == "spectrum":
            instrument, match = measure_standard(rig, substance, None, progress, cancel)
            message, findings = judge_axis(match, substance, rig.config)
        else:
            instrument, blank = measure_blank(rig, None, progress, cancel)
            findings = {"flat_field": blank.surface, "paper": blank.paper}
            message = f"The light fell to {blank.evenness:.0%} across the filter, and is now evened out."
    except Failure as failure:
        return make_report("calibration", rig.config, assay, False, "Not calibrated", str(failure))
    report = make_report(
        "calibration", rig.config, assay, True, "Calibrated", f"{message} Now run a control."
    )
    return report | findings | {"instrument": instrument}


def judge_axis(match: "Match", substance: str, config: Config) -> tuple[str, dict[str, Any]]:
    """A sentence and the findings to store. Raises Failure if no straight line mends the axis."""
    if match.residual_cm1 > config.controls.shift_tolerance_cm1:
        raise Failure(
            f"Even when corrected, a band is {match.residual_cm1:.1f} cm⁻¹ off. "
            "Have the spectrometer's wavelengths recalibrated."
        )
    message = (
        f"The axis was up to {match.error_cm1:.1f} cm⁻¹ off; "
        f"corrected, {len(match.bands_cm1)} bands fit within {match.residual_cm1:.1f}."
    )
    findings = {"shift_correction": match.correction, "bands_cm1": match.bands_cm1, "height": match.height}
    return message, findings | {"substance": substance}


def latest_calibration(store: "Store", config: Config, assay: "Assay") -> "Event | None":
    """A failed attempt leaves the last good one in force; an emulated one never touches a real sensor."""
    return store.latest("calibration", assay=assay, simulated=config.emulate, passed=True)


def current_calibration(store: "Store", config: Config, assay: "Assay") -> Report | None:
    """Raises Fault if this version cannot apply it."""
    event = latest_calibration(store, config, assay)
    if event and event.details["format"] > FORMAT:
        raise Fault("calibration_mismatch", "a newer Breathprint made it")
    return event.details | {"id": event.id} if event else None
