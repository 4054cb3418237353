"""Gathering what the workflow and `status` need to know."""

import dataclasses
from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from device.acquire.breath import target_band
from device.clock import Moment
from device.config import Config
from device.daemon.guarded_store import GuardedStore
from device.daemon.jobs import JobRunner
from device.quality.controls import control_status
from device.quality.drift import drift_alarm, withheld_lots
from device.quality.locks import blocking_code, can_override
from device.replies import Status
from device.scans import Code, CodeKind, identify, recent_operators
from device.store import Store
from device.store.lots import find_lot, recent_lots
from device.store.records import recent_records
from device.store.time_jumps import pending_time
from device.supervisors import approval_problem
from device.updates.notices import read_notices
from device.workflow.facts import AssayFacts, Facts, Notice
from models.assays.table import ASSAYS
from models.records.assay import Assay
from models.records.identity import code_key

HISTORY_LENGTH = 50
OPERATORS_LISTED = 10
_STORE_FAILED = Code("", problem="store_failed")


def first_facts(guarded: GuardedStore, jobs: JobRunner) -> Facts:
    """What holds for as long as the daemon runs."""
    config = jobs.config
    return Facts(
        identify=lambda text: guarded.use(lambda store: identify(store, config, text)) or _STORE_FAILED,
        find_lot=lambda assay, code: guarded.use(lambda store: find_lot(store, assay, code)),
        approval_problem=lambda code, operator: approval_problem(
            config, code.text, operator, has_signed_in=CodeKind.BADGE in code.known
        ),
        now=Moment(datetime.now(UTC), False),
        zone=config.zone,
        simulated=config.emulate,
        standard=config.controls.standard,
        breath_s=max(1, round(config.inhale_s)),
        measures_flow=jobs.rig.has_flow_sensor,
    )


def gather_facts(old: Facts, store: Store, jobs: JobRunner) -> Facts:
    assays = {assay: _assay_facts(store, jobs, assay) for assay in jobs.config.assays}
    models = (model for assay, model in jobs.models.in_use.items() if model and ASSAYS[assay].needs_flow)
    trained = next((model.bundle.capture.flow_l_min for model in models), None)
    supervisors = set(map(code_key, jobs.config.codes.supervisors))  # a menu must not give their codes away
    flow = jobs.config.flow_l_min
    if trained and not trained[0] <= flow <= trained[1]:  # the model would refuse the site's own flow
        flow = round(sum(trained) / 2)
    return dataclasses.replace(
        old,
        now=store.clock.now(),
        set_flow_l_min=flow,
        flow_band_l_min=target_band(flow, trained),
        operators=tuple(
            code for code in recent_operators(store, OPERATORS_LISTED) if code_key(code) not in supervisors
        ),
        assays=assays,
        history=tuple(recent_records(store, HISTORY_LENGTH)),
        alerts=tuple(dict.fromkeys(_alerts(store, jobs, assays))),
        offered_time=pending_time(store),
        enrolled=store.state.is_enrolled,
        unsent=store.count_unsent(),
        free_mb=store.state.free_mb(),
    )


def with_stored_status(status: Status, store: Store, config: Config) -> Status:
    now, offered = store.clock.now(), pending_time(store)
    alarms = {assay: drift_alarm(store, config, assay, model) for assay, model in status.models.items()}
    return replace(
        status,
        unsent=store.count_unsent(),
        controls={assay: control_status(store, config, assay) for assay in config.assays},
        blocked={assay: code for assay in config.assays if (code := blocking_code(store, config, assay))},
        drift={assay: alarm for assay, alarm in alarms.items() if alarm},
        pending_time=offered.isoformat() if offered else None,
        time=now.utc.isoformat(timespec="seconds"),
        clock_trusted=now.trusted,
    )


def _assay_facts(store: Store, jobs: JobRunner, assay: Assay) -> AssayFacts:
    config, model = jobs.config, jobs.models.ids()[assay]
    broken = (part.fault.code for part in jobs.rig.part_faults if part.assay == assay)
    return AssayFacts(
        model=model,
        lock=next(broken, None) or blocking_code(store, config, assay),
        can_override=can_override(store, config, assay, model),
        control=control_status(store, config, assay),
        lots=tuple(recent_lots(store, assay)),
        withheld_lots=withheld_lots(store, config, assay, model),
    )


def _alerts(store: Store, jobs: JobRunner, assays: dict[Assay, AssayFacts]) -> Iterator[Notice]:
    for assay, facts in assays.items():
        if facts.lock:
            yield Notice(facts.lock, assay)
        if drift_alarm(store, jobs.config, assay, facts.model):
            yield Notice("drift", assay)
        yield from (Notice("model_failed", assay, problem) for problem in jobs.models.problems[assay][:1])
    yield from (Notice(part.fault.code, part.assay) for part in jobs.rig.part_faults)
    if pending_time(store):
        yield Notice("clock_jump")
    yield from (Notice(code, detail=message) for code, message in read_notices())
