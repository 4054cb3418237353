"""The drift alarm on a device. Its sums are stored in each record that it counts, so no restart can lose them."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec.structs import replace

from device.codes import describe
from device.config import Config
from device.store import Store
from device.store.records import as_record, subject_records
from models.records.assay import Assay
from models.records.details import DriftAlarm
from models.records.identity import code_key
from models.records.quality import Calibration, Override
from models.records.stored import CurrentRecord, DriftSums, StoredRecord

if TYPE_CHECKING:
    from models.analysis.drift import Charts

RETAKE_WINDOW = timedelta(hours=12)  # a subject's next test within this time is no new evidence
_SAME_MODEL = (
    "json_extract(details, '$.model') = ?1 AND json_extract(details, '$.simulated') = ?2 AND sequence > ?3"
)


def drift_alarm(
    store: Store, config: Config, assay: Assay, model: str | None, lot: str | None = None
) -> DriftAlarm | None:
    """The alarm that withholds this model's results for a lot; by default, for the lot that was last tested."""
    return standing_alarm(store, assay, config.emulate, model, lot) if config.controls.drift_alarm else None


def withheld_lots(store: Store, config: Config, assay: Assay, model: str | None) -> frozenset[str]:
    """The `code_key` of each lot that gets no results from this model."""
    alarms = _alarms(store, assay, config.emulate, model) if config.controls.drift_alarm else ()
    return frozenset(code_key(lot) for alarm in alarms for lot in alarm.lots)


def standing_alarm(
    store: Store, assay: Assay, simulated: bool, model: str | None, lot: str | None = None
) -> DriftAlarm | None:
    for alarm in _alarms(store, assay, simulated, model):
        if lot is None and (last := store.newest(StoredRecord, assay=assay, simulated=simulated)):
            lot = last.details.lot
        if lot is None or code_key(lot) in map(code_key, alarm.lots):
            return alarm
    return None


def watch_for_drift(
    store: Store, charts: "Charts", record: StoredRecord, is_sound: Callable[[], bool]
) -> StoredRecord:
    """The record as it is to be stored: counted, or with its result withheld. Logs the alarm if this test fires it.

    `is_sound` says whether the sample passes the checks that need no model.
    """
    from models.analysis.drift import DriftState

    if record.outcome == "fault" or not record.model:
        return record
    if standing_alarm(store, record.assay, record.simulated, record.model, record.lot):
        return _withheld(record, is_sound)
    alarm = store.newest(DriftAlarm, model=record.model, simulated=record.simulated)
    since = max(_last_reset(store, record.assay, record.simulated), alarm.event.sequence if alarm else 0)
    if _is_retake(store, record, since):
        return record
    sums = next((last.drift for last in _counted(store, record, since, 1) if last.drift), None)
    state = (DriftState(sums=sums.sums, runs=sums.runs) if sums else DriftState()).after(charts, record)
    if not state.in_doubt:
        return replace(record, drift=DriftSums(sums=state.sums, runs=state.runs))
    store.append(_alarm(store, record, record.model, _counted(store, record, since, state.in_doubt - 1)))
    return _withheld(record, is_sound)


def _alarms(store: Store, assay: Assay, simulated: bool, model: str | None) -> Iterator[DriftAlarm]:
    """Those that nothing has cleared, newest first."""
    clause = f"WHERE kind = 'drift_alarm' AND {_SAME_MODEL} ORDER BY sequence DESC"
    for event in store.select(clause, model, simulated, _last_reset(store, assay, simulated)):
        yield DriftAlarm.from_text(event.text)


def _last_reset(store: Store, assay: Assay, simulated: bool) -> int:
    """The sequence of the last calibration, or override of an alarm."""
    resets = (
        store.newest(Calibration, assay=assay, simulated=simulated, passed=True),
        store.newest(Override, assay=assay, simulated=simulated, clears_drift=True),
    )
    return max((reset.event.sequence for reset in resets if reset), default=0)


def _is_retake(store: Store, record: StoredRecord, since: int) -> bool:
    earliest = store.clock.now().utc - RETAKE_WINDOW
    return any(
        earlier.drift
        and earlier.model == record.model
        and earlier.sequence > since
        and datetime.fromisoformat(earlier.time) > earliest
        for earlier in subject_records(store, record.subject)
    )


def _counted(store: Store, record: StoredRecord, since: int, limit: int) -> list[CurrentRecord]:
    """Newest first."""
    clause = (
        f"WHERE kind = 'record' AND {_SAME_MODEL} AND json_extract(details, '$.drift') IS NOT NULL "
        "ORDER BY sequence DESC LIMIT ?4"
    )
    return [
        as_record(store, event)
        for event in list(store.select(clause, record.model, record.simulated, since, limit))
    ]


def _alarm(store: Store, record: StoredRecord, model: str, evidence: list[CurrentRecord]) -> DriftAlarm:
    tests = []
    if evidence:  # with the retakes among them, which gave results too
        clause = f"WHERE kind = 'record' AND {_SAME_MODEL} ORDER BY sequence"
        events = list(store.select(clause, model, record.simulated, evidence[-1].sequence - 1))
        tests = [as_record(store, event) for event in events]
    in_doubt = [test.id for test in tests if test.outcome == "result" and not test.void]
    return DriftAlarm(
        assay=record.assay,
        simulated=record.simulated,
        model=model,
        message="Recent tests are unlike the model's training samples, so results are withheld. "
        f"Earlier results now in doubt: {len(in_doubt)}.",
        lots=list({code_key(test.lot): test.lot for test in (*tests, record)}.values()),
        in_doubt=in_doubt,
    )


def _withheld(record: StoredRecord, is_sound: Callable[[], bool]) -> StoredRecord:
    """A sample that only the model finds strange is kept as valid, since a better model will be trained on it."""
    if record.outcome == "invalid" and not is_sound():
        return record
    answer = dict.fromkeys(("finding", "label", "chance_of_disease", "prevalence"))
    return replace(record, outcome="refer", code="drift", message=describe("drift"), **answer)
