"""Gathering what the workflow and `status` need to know."""

from msgspec.structs import replace

from device.config import Config
from device.daemon.active_models import ActiveModels
from device.quality.controls import control_status
from device.quality.drift import drift_alarm
from device.quality.locks import blocking_code
from device.quality.measure import instruction
from device.replies import Status
from device.store import Store
from device.store.lots import recent_lots
from device.store.records import recent_records
from device.store.time_jumps import pending_time
from device.workflow.state import AssayFacts, Facts, Lot
from models.analysis.model import Model

HISTORY_LENGTH = 50


def gather_facts(store: Store, config: Config, models: ActiveModels) -> Facts:
    history, now = recent_records(store, HISTORY_LENGTH), store.clock.now()
    assays = {
        assay: AssayFacts(
            model=model.bundle.id if model else None,
            blocked_by=blocking_code(store, config, assay),
            control=control_status(store, config, assay).summary,
            instruction=instruction(config, assay),
            lots=tuple(Lot(*lot) for lot in recent_lots(store, assay)),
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
    now, offered = store.clock.now(), pending_time(store)
    alarms = {assay: drift_alarm(store, config, assay, model) for assay, model in status.models.items()}
    return replace(
        status,
        ready=True,
        unsent=store.count_unsent(),
        controls={assay: control_status(store, config, assay) for assay in config.assays},
        blocked={assay: code for assay in config.assays if (code := blocking_code(store, config, assay))},
        drift={assay: alarm for assay, alarm in alarms.items() if alarm},
        pending_time=offered.isoformat() if offered else None,
        time=now.utc.isoformat(timespec="seconds"),
        clock_trusted=now.trusted,
    )


def _set_flow(config: Config, model: Model | None) -> float:
    """The site's own flow, unless the model would refuse it."""
    flows = model.bundle.capture.flow_l_min if model else None
    return (
        config.flow_l_min if not flows or flows[0] <= config.flow_l_min <= flows[1] else round(sum(flows) / 2)
    )
