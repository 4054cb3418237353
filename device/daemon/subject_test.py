"""One test of a subject: checked, captured, analysed and stored."""

import logging
import threading
from dataclasses import dataclass

from msgspec.structs import asdict, replace

from device.acquire import Instruments
from device.acquire.capture import NextSpot, Progress
from device.codes import describe
from device.identifiers import read_expiry
from device.quality.calibration import current_calibration
from device.quality.drift import watch_for_drift
from device.quality.locks import blocking_code
from device.requests import RunTest
from device.store import Store
from device.store.lots import Lot, keep_lot, local_today
from device.store.prune import prune
from device.store.records import subject_records
from device.store.samples import keep_sample
from hw.faults import Fault
from models.analysis.model import Model, collect
from models.errors import InputError
from models.records.raw_sample import encode_sample
from models.records.record import Record
from models.records.samples import Photo, Sample
from models.records.stored import CurrentRecord, StoredRecord, apply_amendments

# Deflating a larger photo would keep the operator waiting, to save about a third of its space.
MAX_DEFLATED_BYTES = 2 << 20
PRUNE_HEADROOM_MB = 100  # freed beyond the least that a test needs, so that pruning is rare

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SubjectTest:
    store: Store
    rig: Instruments
    model: Model | None  # None in collection mode
    job: RunTest

    def run(self, progress: Progress, cancel: threading.Event, next_spot: NextSpot | None) -> CurrentRecord:
        """Raises InputError for a lot that has expired. A lock or an instrument's fault is stored as a record."""
        store, config, job = self.store, self.rig.config, self.job
        if (lacking_mb := config.min_free_mb - store.state.free_mb()) > 0:
            prune(store, None, wanted_mb=lacking_mb + PRUNE_HEADROOM_MB)
        lot = Lot(job.lot, read_expiry(job.expiry) if job.expiry else None)
        lot = keep_lot(store, config, job.assay, lot, job.operator, job.supervisor)
        if lot.expiry and lot.expiry < local_today(store, config):
            store.remember_time()
            raise InputError(describe("lot_expired", f"{job.lot} expired on {lot.expiry}"), "lot_expired")
        try:
            code = blocking_code(store, config, job.assay)
            record = self._entered(self._fault(code)) if code else self._measure(progress, cancel, next_spot)
        except Fault as fault:
            record = self._entered(self._fault(fault.code, fault.detail))
        finally:
            if self.rig.emulation:
                self.rig.emulation.end_test()
        return apply_amendments(store.append(replace(record, expiry=lot.expiry)))

    def _measure(
        self, progress: Progress, cancel: threading.Event, next_spot: NextSpot | None
    ) -> StoredRecord:
        job, trained = self.job, self.model.bundle.capture if self.model else None
        event, calibration = current_calibration(self.store, self.rig.config, job.assay) or (None, None)
        capture = self.rig.capture(
            job.assay,
            trained=trained,
            flow_l_min=job.flow_l_min,
            calibration=calibration,
            progress=progress,
            cancel=cancel,
            next_spot=self._between_spots(next_spot) if trained and trained.separate_spots else None,
        )
        sample = capture.sample
        level = 0 if isinstance(sample, Photo) and sample.pixels.nbytes > MAX_DEFLATED_BYTES else 1
        digest = keep_sample(self.store.state, encode_sample(sample, level))
        record = replace(
            self._entered(self._analyze(sample)),
            flow_l_min=getattr(sample, "flow_l_min", None),
            sample=digest,
            capture=replace(capture.details, calibration=event.id if event else None),
        )
        if self.model and (charts := self.model.bundle.drift) and self.rig.config.controls.drift_alarm:
            return watch_for_drift(self.store, charts, record, lambda: collect(sample).outcome != "invalid")
        return record

    def _between_spots(self, next_spot: NextSpot | None) -> NextSpot:
        if next_spot or self.rig.simulated:  # an emulator replays each spot with no help
            return next_spot or (lambda _spot, _count: None)
        raise InputError("this model needs the chip moved between spots, so run the test from the display")

    def _analyze(self, sample: Sample) -> Record:
        try:
            record = self.model.analyze([sample])[0] if self.model else collect(sample)
        except Exception as error:  # the sample is kept, and the next subject is not held up
            log.exception("the analysis failed")
            return self._fault("internal_error", type(error).__name__)
        return self._against_first_test(record)

    def _against_first_test(self, record: Record) -> Record:
        """Airways differ more between people than a constriction changes them, so a subject is their own baseline."""
        if record.explanation and record.explanation.dimensions:
            for earlier in subject_records(self.store, self.job.subject):
                comparable = (earlier.assay, earlier.simulated) == (record.assay, record.simulated)
                if comparable and earlier.explanation and not earlier.void:
                    from models.assays.filter.explanation import against_first_test

                    compared = against_first_test(record.explanation, earlier.explanation)
                    return replace(record, explanation=replace(compared, first_test=earlier.id))
        return record

    def _fault(self, code: str, detail: str = "") -> Record:
        return Record(
            assay=self.job.assay,
            outcome="fault",
            code=code,
            message=describe(code, detail),
            model=self.model.bundle.id if self.model else None,
            simulated=self.rig.config.emulate,
        )

    def _entered(self, record: Record) -> StoredRecord:
        job = self.job
        return StoredRecord(
            subject=job.subject,
            operator=job.operator,
            lot=job.lot,
            flow_l_min=job.flow_l_min,
            volume_l=job.volume_l,
            **asdict(record),
        )
