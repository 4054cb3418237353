"""The jobs, as the worker thread runs them. Whatever a job returns is already on disk."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import asdict, replace

from device.acquire import Instruments
from device.codes import describe
from device.config import Config
from device.daemon.active_models import ActiveModels
from device.daemon.facts import blocking_code
from device.identifiers import read_expiry
from device.quality.calibration import current_calibration
from device.quality.controls import override
from device.quality.measure import calibrate, run_control
from device.requests import Calibrate, Job, JobResult, RebuildStore, RunControl, RunTest
from device.state_folder import StateFolder
from device.store import Store
from device.store.records import lot_expiry, subject_records
from device.store.samples import keep_sample
from device.store.verify import rebuild_store
from hw.faults import Fault
from models.analysis.model import Model, collect
from models.errors import InputError
from models.records.quality import Calibration, Control, Override
from models.records.raw_sample import encode_sample
from models.records.record import Record
from models.records.samples import Photo, Sample
from models.records.stored import CurrentRecord, StoredRecord, apply_amendments

# Deflating a larger photo would keep the operator waiting, to save about a third of its space.
MAX_DEFLATED_BYTES = 2 << 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobRunner:
    state: StateFolder
    config: Config
    rig: Instruments
    models: ActiveModels

    def run(self, job: Job, progress: Callable[[float], None], cancel: threading.Event) -> JobResult:
        """Raises DeviceError, InputError, OSError, or a Fault outside a test."""
        if isinstance(job, RebuildStore):
            return rebuild_store(self.state, job.operator)
        with Store(self.state) as store:
            if isinstance(job, RunTest):
                return self._test(store, job, progress, cancel)
            run: Calibration | Control | Override
            if isinstance(job, Calibrate):
                run = calibrate(self.rig, job.assay, job.substance, progress=progress, cancel=cancel)
            elif isinstance(job, RunControl):
                event, calibration = current_calibration(store, self.config, job.assay) or (None, None)
                run = run_control(self.rig, job.assay, calibration, progress=progress, cancel=cancel)
                run = replace(run, calibration=event.id if event else None)
            else:
                run = override(self.config, job.assay, job.reason)
            run = replace(run, operator=job.operator)
            store.append(run)
            return run

    def refresh_models(self, store: Store) -> None:
        for failure in self.models.refresh():
            store.append(failure)

    def _test(
        self, store: Store, job: RunTest, progress: Callable[[float], None], cancel: threading.Event
    ) -> CurrentRecord:
        expiry = read_expiry(job.expiry) if job.expiry else lot_expiry(store, job.assay, job.lot)
        if expiry and expiry < store.clock.now().utc.date():
            store.remember_time()
            raise InputError(describe("lot_expired", f"{job.lot} expired on {expiry}"), "lot_expired")
        self.refresh_models(store)
        model = self.models.in_use.get(job.assay)
        entered = partial(
            StoredRecord,
            subject=job.subject,
            operator=job.operator,
            lot=job.lot,
            expiry=expiry,
            flow_l_min=job.flow_l_min,
        )
        return apply_amendments(store.append(self._measure(store, job, model, entered, progress, cancel)))

    def _measure(
        self,
        store: Store,
        job: RunTest,
        model: Model | None,
        entered: Callable[..., StoredRecord],
        progress: Callable[[float], None],
        cancel: threading.Event,
    ) -> StoredRecord:
        if code := blocking_code(store, self.config, job.assay):
            return entered(**asdict(self._fault(job, model, code)))
        try:
            event, calibration = current_calibration(store, self.config, job.assay) or (None, None)
            capture = self.rig.capture(
                job.assay,
                acquisitions=model.bundle.capture.acquisitions if model else None,
                flow_l_min=job.flow_l_min,
                calibration=calibration,
                progress=progress,
                cancel=cancel,
            )
        except Fault as fault:
            return entered(**asdict(self._fault(job, model, fault.code, fault.detail)))
        sample = capture.sample
        level = 0 if isinstance(sample, Photo) and sample.pixels.nbytes > MAX_DEFLATED_BYTES else 1
        return entered(
            flow_l_min=getattr(sample, "flow_l_min", None),
            sample=keep_sample(self.state, encode_sample(sample, level)),
            capture=replace(capture.details, calibration=event.id if event else None),
            **asdict(self._analyze(store, job, model, sample)),
        )

    def _analyze(self, store: Store, job: RunTest, model: Model | None, sample: Sample) -> Record:
        try:
            record = model.analyze([sample])[0] if model else collect(sample)
        except Exception as error:  # the sample is kept, and the next subject is not held up
            log.exception("the analysis failed")
            return self._fault(job, model, "internal_error", type(error).__name__)
        return _against_first_test(store, job, record)

    def _fault(self, job: RunTest, model: Model | None, code: str, detail: str = "") -> Record:
        return Record(
            assay=job.assay,
            outcome="fault",
            code=code,
            message=describe(code, detail),
            model=model.bundle.id if model else None,
            simulated=self.config.emulate,
        )


def _against_first_test(store: Store, job: RunTest, record: Record) -> Record:
    """Airways differ more between people than a constriction changes them, so a subject is their own baseline."""
    if record.explanation and record.explanation.dimensions:
        for earlier in subject_records(store, job.subject):
            comparable = (earlier.assay, earlier.simulated) == (record.assay, record.simulated)
            if comparable and earlier.explanation and not earlier.void:
                from models.assays.filter.explanation import against_first_test

                compared = against_first_test(record.explanation, earlier.explanation)
                return replace(record, explanation=replace(compared, first_test=earlier.id))
    return record
