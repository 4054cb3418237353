"""The daemon: starts and stops its parts, and passes work between the buttons, the clients and the worker."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import chain

from device.codes import describe
from device.daemon.checks import checked_job
from device.daemon.event_loop import EventLoop
from device.daemon.facts import with_stored_status
from device.daemon.guarded_store import GuardedStore
from device.daemon.jobs import JobRunner
from device.daemon.session import Session
from device.daemon.sync_launcher import SyncLauncher
from device.daemon.systemd import Supervisor, power_off
from device.daemon.worker import Refusal, Worker
from device.errors import DeviceError
from device.replies import Done, Models, Screen, Status
from device.requests import (
    AnyRequest,
    CancelJob,
    GetScreen,
    GetStatus,
    Job,
    JobResult,
    RebuildStore,
    ReloadModels,
)
from device.screens import wording
from device.screens.presenter import Presenter
from device.store import Store
from device.store.database import StoreDamaged
from device.workflow.machine import hears_news, is_at_rest
from device.workflow.state import (
    Effect,
    Finished,
    Input,
    Notice,
    Order,
    Pressed,
    Progressed,
    Scanned,
    Started,
    Step,
)
from models.errors import InputError
from models.records.details import DaemonStarted, DaemonStopped
from models.records.message import Message

REMEMBER_TIME_S = 3600
KEEP_DARK_S = 5.0

Reply = Future[Message]
log = logging.getLogger(__name__)


class Daemon:
    """`ask` and `stop` may be called from any thread; the rest runs on the thread that calls `run`."""

    def __init__(self, jobs: JobRunner, presenter: Presenter, supervisor: Supervisor) -> None:
        self._jobs, self.presenter, self._supervisor = jobs, presenter, supervisor
        self._loop = EventLoop()
        self._worker = Worker(self._loop)
        self._sync = SyncLauncher(jobs.state, jobs.config)
        self._store = GuardedStore(jobs.state)
        self._session = Session(self._loop, jobs, self._store, presenter, self._carry_out)
        self._client: Reply | None = None  # waiting for the running job
        self._waiting: set[Reply] = set()
        self._news: str | None = None  # how a sync ended, until it can be shown
        self._stopping = False
        self._gate = threading.Lock()
        self.panel_url: str | None = None

    def ask(self, request: AnyRequest) -> Message:
        """Raises InputError or DeviceError."""
        reply: Reply = Future()
        with self._gate:
            if self._stopping:
                raise DeviceError("the daemon is stopping", "not_running")
            self._waiting.add(reply)
            reply.add_done_callback(self._waiting.discard)
            self._loop.post(partial(self._serve, request, reply))
        return reply.result()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._loop.post(self._begin_stop)

    def run(self, on_ready: Callable[[], None]) -> None:
        try:
            self._start()
            on_ready()
            while not (
                self._stopping and self._session.state.step is not Step.RUNNING and self._loop.is_idle
            ):
                self._loop.turn(until=min(self._sync.due, self._supervisor.due))
                self._supervisor.keep_alive()
                self._watch_store_and_sync()
        finally:
            self._finish()

    def _start(self) -> None:
        jobs = self._jobs
        failures = jobs.models.refresh()
        for failure in failures:
            self._store.append(failure)
        faults = jobs.rig.listen(
            lambda name: self._post(Pressed(name)), lambda text: self._post(Scanned(text))
        )
        for fault in faults:
            log.warning("%s", fault)
        self._store.append(
            DaemonStarted(
                version=version("breathprint"), emulated=jobs.config.emulate, models=jobs.models.ids()
            )
        )
        self._session.gather()
        self._session.draw()
        if failures:
            self._session.handle(Notice("model_failed"))
        self._loop.set_timer(self._remember_time, REMEMBER_TIME_S)
        if "spectrum" in jobs.config.assays and jobs.config.laser.model == "cobolt":
            self._loop.set_timer(self._keep_dark, KEEP_DARK_S)
        self._supervisor.notify("READY=1")

    def _begin_stop(self) -> None:
        with self._gate:
            self._stopping = True
        self._supervisor.notify("STOPPING=1")
        self._worker.cancel.set()

    def _finish(self) -> None:
        self._begin_stop()
        self._jobs.rig.make_safe()
        self._sync.stop()
        self._worker.close()
        for reply in list(self._waiting):
            reply.set_exception(DeviceError("the daemon stopped before it answered", "no_answer"))
        self._store.append(DaemonStopped())
        self._store.close()
        if self._session.state.step is not Step.OFF:
            self.presenter.show(replace(wording.STOPPED, simulated=self._jobs.config.emulate))

    def _watch_store_and_sync(self) -> None:
        session = self._session
        if self._store.damage and is_at_rest(session.state):
            session.draw()
        self._news = self._sync.look(may_start=is_at_rest(session.state) and not self._stopping) or self._news
        session.show_syncing(self._sync.running)
        if self._news and hears_news(session.state):
            session.handle(Notice(self._news))
            self._news = None

    def _remember_time(self) -> None:
        self._store.use(Store.remember_time)
        self._loop.set_timer(self._remember_time, REMEMBER_TIME_S)

    def _keep_dark(self) -> None:
        """On the worker, and so never during an exposure."""
        self._worker.submit(
            self._jobs.rig.keep_dark, lambda _: self._loop.set_timer(self._keep_dark, KEEP_DARK_S)
        )

    def _post(self, heard: Input) -> None:
        self._loop.post(lambda: None if self._stopping else self._session.handle(heard))

    def _serve(self, request: AnyRequest, reply: Reply) -> None:
        match request:
            case GetStatus():
                reply.set_result(self._status())
            case GetScreen():
                view, step = self.presenter.view, self._session.state.step.name
                text, keys = (view.text(), view.keys._asdict()) if view else ([], {})
                reply.set_result(Screen(frame=self.presenter.frames, step=step, text=text, keys=keys))
            case CancelJob():
                if self._client:
                    self._worker.cancel.set()
                reply.set_result(Done())
            case ReloadModels():
                self._worker.submit(self._reload, partial(_settle, reply))
            case _ if isinstance(request, Job):
                try:
                    job = checked_job(request, self._jobs.config)
                    self._admit(job)
                except (InputError, DeviceError) as error:
                    reply.set_exception(error)
                else:
                    self._client = reply
                    self._session.handle(Started(job))

    def _status(self) -> Status:
        jobs, store, state = self._jobs, self._store, self._session.state
        status = Status(
            ready=False,
            busy=not is_at_rest(state) and state.step is not Step.DAMAGED,
            models=jobs.models.ids(),
            emulated=jobs.config.emulate,
            simulated=jobs.config.emulate,
            enrolled=jobs.state.is_enrolled,
            free_mb=jobs.state.free_mb(),
            problems=[],
            panel=self.panel_url,
        )
        status = store.use(lambda opened: with_stored_status(status, opened, jobs.config)) or status
        problems = [store.damage, store.failure, describe("display") if self.presenter.failing else None]
        status.problems.extend(filter(None, chain(problems, *jobs.models.problems.values())))
        return status

    def _admit(self, job: Job) -> None:
        step = self._session.state.step
        if step is Step.DAMAGED and isinstance(job, RebuildStore):
            return
        if self._store.damage:
            raise DeviceError(f"{self._store.damage}; run `breathprint verify`", "store_damaged")
        if self._stopping or not is_at_rest(self._session.state):
            doing = "another job is running" if step is Step.RUNNING else "someone is using its buttons"
            raise DeviceError(f"the device is busy: {doing}; try again when that is done", "busy")

    def _carry_out(self, effect: Effect) -> None:
        match effect:
            case Order.CANCEL:
                self._worker.cancel.set()
            case Order.SYNC:
                self._sync.ask()
            case Order.POWER_OFF:
                self._power_off()
            case _:
                self._launch(effect)

    def _launch(self, job: Job) -> None:
        self._worker.cancel.clear()
        if isinstance(job, RebuildStore):
            self._sync.stop()
            self._store.give_up("the store is being rebuilt")
        work = partial(self._jobs.run, job, lambda done: self._post(Progressed(done)), self._worker.cancel)
        self._worker.submit(work, partial(self._end_job, job))

    def _end_job(self, job: Job, result: JobResult | Refusal) -> None:
        """Shows and returns what the worker has stored, or says why it stored nothing."""
        client, self._client = self._client, None
        if isinstance(job, RebuildStore):
            self._store.damage = None
            self._session.gather()
        if isinstance(result, StoreDamaged):
            self._store.give_up(result.problem)
        if isinstance(result, Refusal):
            self._session.handle(Finished(Notice(result.code, str(result))))
        else:
            self._session.handle(Finished(result))
            self._sync.has_news()
        if client:
            _settle(client, result)

    def _reload(self) -> Models:
        """On the worker, and so between tests."""
        with Store(self._jobs.state) as store:
            self._jobs.refresh_models(store)
        return Models(models=self._jobs.models.ids())

    def _power_off(self) -> None:
        if self._jobs.config.emulate:
            self._begin_stop()
            return
        self._jobs.rig.make_safe()
        self._store.use(Store.remember_time)
        if not power_off(self._jobs.config.shutdown_command):
            self._session.handle(Notice("power_off_failed"))


def _settle(reply: Reply, result: Message | Refusal) -> None:
    if isinstance(result, Refusal):
        reply.set_exception(result)
    else:
        reply.set_result(result)
