"""What keeps an assay from testing, and overriding that."""

from msgspec.structs import replace

from device.config import Config
from device.quality.controls import control_status
from device.quality.drift import drift_alarm
from device.quality.messages import OVERRIDDEN
from device.quality.runs import explained, start_run
from device.requests import OverrideLock
from device.store import Store
from device.store.prune import prunable
from device.supervisors import require_supervisor
from models.errors import InputError
from models.records.assay import Assay
from models.records.quality import Override

MAX_REASON_CHARACTERS = 500
_CONTROL_LOCKS = ("control_due", "control_failed")


def blocking_code(store: Store, config: Config, assay: Assay) -> str | None:
    """Why no test of this assay may start now. Space that the test itself will free counts as free."""
    if assay not in config.assays:
        return "not_fitted"
    lacking_mb = config.min_free_mb - store.state.free_mb()
    if lacking_mb > 0 and sum(size for _, size in prunable(store, exported=False)) >> 20 < lacking_mb:
        return "disk_low"
    return control_status(store, config, assay).code


def can_override(store: Store, config: Config, assay: Assay, model: str | None) -> bool:
    is_locked = control_status(store, config, assay).code in _CONTROL_LOCKS
    return bool(config.controls.override_hours and (is_locked or drift_alarm(store, config, assay, model)))


def override(store: Store, config: Config, job: OverrideLock, model: str | None) -> Override:
    """Lifts the control lock for a limited time, or if there is none, clears the drift alarm. Raises InputError."""
    hours, reason = config.controls.override_hours, job.reason.strip()
    if not hours:
        raise InputError("this device allows no overrides (controls.override_hours is 0)")
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise InputError(f"an override needs a reason, of at most {MAX_REASON_CHARACTERS} characters")
    lock = control_status(store, config, job.assay).code
    if lock == "not_calibrated":
        raise InputError(f"the {job.assay} assay was never calibrated, and no override lifts that", lock)
    if not can_override(store, config, job.assay, model):
        raise InputError(
            f"the {job.assay} assay is not locked, so there is nothing to override", "not_locked"
        )
    supervisor = require_supervisor(config, job.supervisor, job.operator, "an override")
    run = Override(
        operator=job.operator,
        supervisor=supervisor,
        reason=reason,
        **start_run(config, job.assay, OVERRIDDEN),
    )
    run = (
        explained(run, "unlocked", hours=hours)
        if lock
        else explained(replace(run, clears_drift=True), "drift_cleared")
    )
    store.append(run)
    return run
