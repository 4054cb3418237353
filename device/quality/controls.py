"""The lock on testing when controls fail or lapse."""

import time
from datetime import datetime

from msgspec.structs import replace

from device.clock import Moment
from device.config import Config
from device.quality.calibration import latest_calibration
from device.quality.messages import SUMMARIES
from device.quality.runs import boot_id
from device.store.store import Logged, Store
from models.records.assay import Assay
from models.records.details import Rebuild
from models.records.message import Message
from models.records.quality import FORMAT, Control, ControlStatus, Override, QualityRun


def control_status(store: Store, config: Config, assay: Assay) -> ControlStatus:
    limits, now = config.controls, store.clock.now()
    calibration = latest_calibration(store, config, assay)
    if limits.required and not calibration:  # no override lifts this
        return _status("not_calibrated", "never_calibrated")
    control = store.newest(Control, assay=assay, simulated=config.emulate)
    if control and not control.details.passed:
        status = replace(_status("control_failed", "failed"), run=control.details)
    elif not limits.required:
        return _status(None, "not_required")
    elif not control:
        status = _status("control_due", "none_yet")
    elif _is_after(calibration, control):
        status = _status("control_due", "after_calibration")
    elif _is_after(store.newest(Rebuild), control):  # a failed control may be among what was lost
        status = _status("control_due", "after_rebuild")
    elif (age_h := _age_hours(control, now)) is None:
        status = _status("control_due", "age_unknown")
    elif age_h >= limits.valid_hours:
        status = _status("control_due", "lapsed")
    else:
        return _status(None, "valid", time_left=_duration(limits.valid_hours - age_h))
    lifted = store.newest(Override, assay=assay, simulated=config.emulate, clears_drift=None)
    if lifted and _is_after(lifted, control):
        age_h = _age_hours(lifted, now)
        if age_h is not None and age_h < limits.override_hours:
            return replace(
                _status(None, "overridden", time_left=_duration(limits.override_hours - age_h)),
                run=status.run,
            )
    return status


def _status(code: str | None, cause: str, **figures: str) -> ControlStatus:
    summary = SUMMARIES[cause].format_map(figures)
    return ControlStatus(code=code, summary=summary, locked=code is not None, cause=cause, figures=figures)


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
