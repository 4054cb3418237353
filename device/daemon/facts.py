"""Gathering what the workflow and `status` need to know."""

from collections.abc import Sequence

from msgspec.structs import replace

from device.config import Config
from device.daemon.active_models import ActiveModels
from device.quality.controls import control_status
from device.quality.measure import instruction
from device.replies import Status
from device.store import Store
from device.store.records import recent_records
from device.workflow.state import AssayFacts, Facts, Lot
from models.analysis.model import Model
from models.records.samples import Assay
from models.records.stored import CurrentRecord

HISTORY_LENGTH = 50


def blocking_code(store: Store, config: Config, assay: Assay) -> str | None:
    """Why no test of this assay may start now."""
    if assay not in config.assays:
        return "not_fitted"
    if store.state.free_mb() < config.min_free_mb:
        return "disk_low"
    return control_status(store, config, assay).code


def gather_facts(store: Store, config: Config, models: ActiveModels) -> Facts:
    history, now = recent_records(store, HISTORY_LENGTH), store.clock.now()
    assays = {
        assay: AssayFacts(
            model=model.bundle.id if model else None,
            blocked_by=blocking_code(store, config, assay),
            control=control_status(store, config, assay).summary,
            instruction=instruction(config, assay),
            lots=_recent_lots(history, assay),
        )
        for assay, model in models.in_use.items()
    }
    return Facts(
        now=now,
        simulated=config.emulate,
        assays=assays,
        history=tuple(history),
        set_flow_l_min=_set_flow(config, models.in_use.get("filter")),
        inhale_s=max(1, round(config.inhale_s)),
        enrolled=store.state.is_enrolled,
        unsent=store.count_unsent(),
        free_mb=store.state.free_mb(),
    )


def with_stored_status(status: Status, store: Store, config: Config) -> Status:
    now = store.clock.now()
    return replace(
        status,
        ready=True,
        unsent=store.count_unsent(),
        controls={assay: control_status(store, config, assay) for assay in config.assays},
        blocked={assay: code for assay in config.assays if (code := blocking_code(store, config, assay))},
        time=now.utc.isoformat(timespec="seconds"),
        clock_trusted=now.trusted,
    )


def _recent_lots(history: Sequence[CurrentRecord], assay: Assay) -> tuple[Lot, ...]:
    lots: dict[str, Lot] = {}
    for record in history:
        # A corrected record still has the expiry that was given for its former lot.
        is_corrected = any(amendment.changes.lot for amendment in record.amendments)
        if record.assay == assay and not is_corrected:
            lots.setdefault(record.lot, Lot(record.lot, record.expiry))
    return tuple(lots.values())


def _set_flow(config: Config, model: Model | None) -> float:
    """The site's own flow, unless the model would refuse it."""
    flows = model.bundle.capture.flow_l_min if model else None
    return (
        config.flow_l_min if not flows or flows[0] <= config.flow_l_min <= flows[1] else round(sum(flows) / 2)
    )
