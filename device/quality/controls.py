"""Control runs, and the lock on testing when they fail or lapse."""

import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from device.config import Config
from device.quality.calibration import latest_calibration
from device.quality.report import FORMAT, Failure, Report, boot_id, make_report
from models.errors import InputError

if TYPE_CHECKING:
    from device.acquire import Instruments
    from device.clock import Moment
    from device.store import Event, Store
    from models.records.samples import Assay

# code: (title, next step)
CODES = {
    "control_due": ("Control is due", "Run a control, then test."),
    "control_failed": ("Control failed", "Fix the cause, then run it again."),
}
MIN_EVENNESS = 0.85
MAX_REASON_CHARACTERS = 500


@dataclass(frozen=True)
class ControlStatus:
    code: str | None  # why testing is locked
    summary: str

    @property
    def locked(self) -> bool:
        return self.code is not None

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"locked": self.locked}


def instruction(config: Config, assay: "Assay") -> str:
    """What the operator does before a "calibration" or a "control"; both measure the same reference."""
    reference = f"the {config.controls.standard} standard" if assay == "spectrum" else "a new, blank filter"
    return f"Put {reference} in the holder and close the lid."


def run_control(
    rig: "Instruments",
    assay: "Assay",
    calibration: Report | None,
    *,
    progress: Callable[[float], None] | None = None,
    cancel: threading.Event | None = None,
) -> Report:
    """Measures the reference as a test would be measured, calibration and all. Raises Fault."""
    from device.quality.measure import measure_blank, measure_standard

    limits = rig.config.controls
    findings: dict[str, Any] = {"calibration": calibration["id"] if calibration else None}
    try:
        if assay == "spectrum":
            _, match = measure_standard(rig, limits.standard, calibration, progress, cancel)
            findings |= {"substance": limits.standard, "bands_cm1": match.bands_cm1, "height": match.height}
            if match.error_cm1 > limits.shift_tolerance_cm1:
                raise Failure(f"A band is {match.error_cm1:.1f} cm⁻¹ off. Calibrate, then repeat.")
            message = f"Bands are within {match.error_cm1:.1f} cm⁻¹."
            comparable = calibration and calibration["substance"] == limits.standard
            ratio = match.height / calibration["height"] if calibration and comparable else None
        else:
            _, blank = measure_blank(rig, calibration, progress, cancel)
            findings |= {"paper": blank.paper, "evenness": round(blank.evenness, 3)}
            if blank.evenness < MIN_EVENNESS:
                raise Failure(
                    f"The light falls to {blank.evenness:.0%} across the filter. Calibrate, then repeat."
                )
            message = "The filter is sharp and evenly lit."
            ratio = blank.paper / calibration["paper"] if calibration else None
        message += " " + _judge_signal(
            ratio, limits.intensity_tolerance, "laser" if assay == "spectrum" else "lamp"
        )
    except Failure as failure:
        return make_report("control", rig.config, assay, False, "Control failed", str(failure)) | findings
    return make_report("control", rig.config, assay, True, "Control passed", message) | findings


def override(config: Config, assay: "Assay", reason: str) -> Report:
    """Lifts the lock for a limited time, or until the next control. Raises InputError."""
    hours, reason = config.controls.override_hours, reason.strip()
    if not hours:
        raise InputError("this device allows no overrides (controls.override_hours is 0)")
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise InputError(f"an override needs a reason, of at most {MAX_REASON_CHARACTERS} characters")
    message = f"Testing is unlocked for {hours:g} h. This is logged."
    return make_report("override", config, assay, True, "Lock overridden", message) | {"reason": reason}


def control_status(store: "Store", config: Config, assay: "Assay") -> ControlStatus:
    limits, now = config.controls, store.clock.now()
    control, lifted = (
        store.latest(kind, assay=assay, simulated=config.emulate) for kind in ("control", "override")
    )
    if control and not control.details["passed"]:
        status = ControlStatus("control_failed", "Control failed")
    elif not limits.required:
        status = ControlStatus(None, "Control not required")
    elif not control:
        status = ControlStatus("control_due", "No control yet")
    elif _is_after(latest_calibration(store, config, assay), control):
        status = ControlStatus("control_due", "Control due after calibration")
    elif _is_after(store.latest("store_rebuilt"), control):  # a failed control may be among what was lost
        status = ControlStatus("control_due", "Control due after a rebuild")
    elif (age_h := _age_hours(control, now)) is None:
        status = ControlStatus("control_due", "Control due: its age is unknown")
    elif age_h >= limits.valid_hours:
        status = ControlStatus("control_due", "Control has lapsed")
    else:
        status = ControlStatus(None, f"Control valid for {_duration(limits.valid_hours - age_h)}")
    if status.locked and lifted and _is_after(lifted, control):
        age_h = _age_hours(lifted, now)
        if age_h is not None and age_h < limits.override_hours:
            return ControlStatus(None, f"Control overridden for {_duration(limits.override_hours - age_h)}")
    return status


def _judge_signal(ratio: float | None, tolerance: float, source: str) -> str:
    if ratio is None:
        return "Calibrate with this reference to have the signal's strength checked too."
    if abs(ratio - 1) > tolerance:
        raise Failure(f"The signal is {ratio:.0%} of that at calibration. Check the {source} and optics.")
    return f"The signal is {ratio:.0%} of that at calibration."


def _is_after(event: "Event | None", other: "Event | None") -> bool:
    return event is not None and (other is None or event.sequence > other.sequence)


def _age_hours(event: "Event", now: "Moment") -> float | None:
    """None if it cannot be known: with no trusted clock, the device may have been off for any time."""
    details = event.details
    if details["format"] > FORMAT:
        return None
    by_clock_s = (now.utc - datetime.fromisoformat(event.time)).total_seconds()
    if details["boot"] and details["boot"] == boot_id():
        clock_was_set_since = now.trusted and not event.clock_trusted
        return (
            float(max(time.monotonic() - details["uptime_s"], 0 if clock_was_set_since else by_clock_s))
            / 3600
        )
    return by_clock_s / 3600 if now.trusted and event.clock_trusted and by_clock_s >= 0 else None


def _duration(hours: float) -> str:
    return f"{hours:.0f} h" if hours >= 1 else f"{60 * hours:.0f} min"
