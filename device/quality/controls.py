"""The lock on testing when controls fail or lapse."""

import time
from datetime import datetime

from device.clock import Moment
from device.config import Config
from device.quality.calibration import latest_calibration
from device.quality.runs import boot_id, circumstances
from device.store.store import Logged, Store
from models.errors import InputError
from models.records.details import Rebuild
from models.records.message import Message
from models.records.quality import FORMAT, Control, ControlStatus, Override, QualityRun
from models.records.samples import Assay

MAX_REASON_CHARACTERS = 500


def override(config: Config, assay: Assay, reason: str) -> Override:
    """Lifts the lock for a limited time, or until the next control. Raises InputError."""
    hours, reason = config.controls.override_hours, reason.strip()
    if not hours:
        raise InputError("this device allows no overrides (controls.override_hours is 0)")
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise InputError(f"an override needs a reason, of at most {MAX_REASON_CHARACTERS} characters")
    message = f"Testing is unlocked for {hours:g} h. This is logged."
    return Override(
        passed=True, title="Lock overridden", message=message, reason=reason, **circumstances(config, assay)
    )


def control_status(store: Store, config: Config, assay: Assay) -> ControlStatus:
    limits, now = config.controls, store.clock.now()
    control = store.newest(Control, assay=assay, simulated=config.emulate)
    lifted = store.newest(Override, assay=assay, simulated=config.emulate)
    code: str | None = "control_due"
    if control and not control.details.passed:
        code, summary = "control_failed", "Control failed"
    elif not limits.required:
        code, summary = None, "Control not required"
    elif not control:
        summary = "No control yet"
    elif _is_after(latest_calibration(store, config, assay), control):
        summary = "Control due after calibration"
    elif _is_after(store.newest(Rebuild), control):  # a failed control may be among what was lost
        summary = "Control due after a rebuild"
    elif (age_h := _age_hours(control, now)) is None:
        summary = "Control due: its age is unknown"
    elif age_h >= limits.valid_hours:
        summary = "Control has lapsed"
    else:
        code, summary = None, f"Control valid for {_duration(limits.valid_hours - age_h)}"
    if code and lifted and _is_after(lifted, control):
        age_h = _age_hours(lifted, now)
        if age_h is not None and age_h < limits.override_hours:
            code, summary = None, f"Control overridden for {_duration(limits.override_hours - age_h)}"
    return ControlStatus(code=code, summary=summary, locked=code is not None)


def _is_after(one: Logged[Message] | None, other: Logged[Message] | None) -> bool:
    return one is not None and (other is None or one.event.sequence > other.event.sequence)


def _age_hours(logged: Logged[QualityRun], now: Moment) -> float | None:
    """None if it cannot be known: with no trusted clock, the device may have been off for any time."""
    event, run = logged
    if run.format > FORMAT:
        return None
    by_clock_s = (now.utc - datetime.fromisoformat(event.time)).total_seconds()
    if run.boot and run.boot == boot_id():
        clock_was_set_since = now.trusted and not event.clock_trusted
        return max(time.monotonic() - run.uptime_s, 0 if clock_was_set_since else by_clock_s) / 3600
    return by_clock_s / 3600 if now.trusted and event.clock_trusted and by_clock_s >= 0 else None


def _duration(hours: float) -> str:
    return f"{hours:.0f} h" if hours >= 1 else f"{60 * hours:.0f} min"
