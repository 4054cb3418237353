"""The jobs, as the worker thread runs them. Whatever a job returns is already on disk."""

import threading
from dataclasses import dataclass

from device.acquire import Instruments
from device.acquire.capture import NextSpot, Progress
from device.config import Config
from device.corrections import correct_record
from device.daemon.active_models import ActiveModels
from device.daemon.stick_jobs import export_to_stick, install_from_stick
from device.daemon.subject_test import SubjectTest
from device.quality.locks import override
from device.quality.measure import calibrate, run_control
from device.requests import (
    AmendRecord,
    Calibrate,
    ConfirmClock,
    ExportToStick,
    InstallFromStick,
    Job,
    JobResult,
    OverrideLock,
    Prune,
    RebuildStore,
    RunControl,
    RunTest,
)
from device.state_folder import StateFolder
from device.store import Store
from device.store.model_in_use import model_in_use
from device.store.prune import prune
from device.store.time_jumps import confirm_time
from device.store.verify import rebuild_store
from models.records.assay import Assay


@dataclass(frozen=True)
class JobRunner:
    state: StateFolder
    config: Config
    rig: Instruments
    models: ActiveModels

    def run(
        self,
        job: Job,
        progress: Progress,
        cancel: threading.Event,
        next_spot: NextSpot | None = None,
    ) -> JobResult:
        """`next_spot` waits while the operator moves the chip. Raises DeviceError, InputError, OSError or Fault."""
        if isinstance(job, RebuildStore):
            return rebuild_store(self.state, job.operator)
        with Store(self.state) as store:
            match job:
                case RunTest():
                    self.refresh_models(store)
                    test = SubjectTest(store, self.rig, self.models.in_use.get(job.assay), job)
                    return test.run(progress, cancel, next_spot)
                case Calibrate():
                    return calibrate(store, self.rig, job, progress, cancel)
                case RunControl():
                    return run_control(store, self.rig, job, progress, cancel)
                case OverrideLock():
                    return override(store, self.config, job, self._model_id(store, job.assay))
                case AmendRecord():
                    return correct_record(store, self.config, job)
                case Prune():
                    return prune(store, job.operator)
                case ConfirmClock():
                    return confirm_time(store, job.operator, job.accept)
                case ExportToStick():
                    return export_to_stick(store, self.config, job)
                case InstallFromStick():
                    installed = install_from_stick(store, self.config, job)
                    self.refresh_models(store)
                    return installed

    def refresh_models(self, store: Store) -> None:
        for failure in self.models.refresh():
            store.append(failure)

    def _model_id(self, store: Store, assay: Assay) -> str | None:
        """With no daemon running, no model is loaded, and the trail says which one is in use."""
        return self.models.ids().get(assay) if self.models.is_loaded else model_in_use(store, assay)
