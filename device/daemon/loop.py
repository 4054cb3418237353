"""The daemon: starts and stops its parts, and passes work between the buttons, the clients and the worker."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from importlib.metadata import version
from itertools import chain

from msgspec.structs import replace

from device.acquire.breath import Breath
from device.codes import describe, says_more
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
from device.screens.presenter import Presenter
from device.screens.wording import stopped_view
from device.store import Store
from device.store.database import StoreDamaged
from device.updates.notices import read_notices
from device.workflow.facts import Notice
from device.workflow.machine import WORKING, hears_news, is_at_rest
from device.workflow.state import Finished, Input, NextSpot, Order, Progressed, Scanned, Started, Step
from hw.faults import Fault
from models.errors import InputError
from models.records.details import DaemonStarted, DaemonStopped
from models.records.message import Message

REMEMBER_TIME_S = 3600
CHECK_PARTS_S = 5.0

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
        self._stopping = self._updating = False
        self._chip_moved = threading.Event()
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

    def stop_for_update(self) -> None:
        """As `stop`, but only if that would interrupt nobody; the updater asks again."""
        self._loop.post(self._stop_if_idle)

    def run(self, on_ready: Callable[[], None]) -> None:
        try:
            self._start()
            on_ready()
            while not (self._stopping and self._session.state.step not in WORKING and self._loop.is_idle):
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
        jobs.rig.listen(self._on_button, lambda text: self._post(Scanned(text)))
        self._store.append(
            DaemonStarted(
                version=version("breathprint"),
                emulated=jobs.config.emulate,
                models=jobs.models.ids(),
                config=str(jobs.config.path) if jobs.config.path else None,
            )
        )
        jobs.rig.check_parts()
        self._session.refresh()
        if alert := next((each for each in self._session.facts.alerts if each.detail), None):
            self._session.handle(alert)
        self._loop.set_timer(self._remember_time, REMEMBER_TIME_S)
        self._loop.set_timer(self._check_parts, CHECK_PARTS_S)
        self._supervisor.notify("READY=1")

    def _begin_stop(self) -> None:
        with self._gate:
            self._stopping = True
        self._supervisor.notify("STOPPING=1")
        self._cancel()

    def _stop_if_idle(self) -> None:
        if self._session.state.step in (Step.HOME, Step.DAMAGED) and not self._sync.running:
            self._updating = True
            self._begin_stop()

    def _cancel(self) -> None:
        self._worker.cancel.set()
        self._chip_moved.set()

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
            self.presenter.show(stopped_view(self._jobs.config.emulate, updating=self._updating))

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

    def _check_parts(self) -> None:
        """On the worker, and so never during an exposure."""
        known = self._jobs.rig.part_faults

        def checked(found: object) -> None:
            self._loop.set_timer(self._check_parts, CHECK_PARTS_S)
            if found != known:
                self._session.refresh()

        self._worker.submit(self._jobs.rig.check_parts, checked)

    def _on_button(self, button: str) -> None:
        self._loop.post(lambda: None if self._stopping else self._session.press(button))

    def _post(self, heard: Input) -> None:
        self._loop.post(lambda: None if self._stopping else self._session.handle(heard))

    def _serve(self, request: AnyRequest, reply: Reply) -> None:
        match request:
            case GetStatus():
                reply.set_result(self._status())
            case GetScreen():
                view, step = self.presenter.view, self._session.state.step.name
                text, keys = (view.text(), self.presenter.keys._asdict()) if view else ([], {})
                reply.set_result(Screen(frame=self.presenter.frames, step=step, text=text, keys=keys))
            case CancelJob():
                if self._client:
                    self._cancel()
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
            ready=not (jobs.rig.part_faults or self.presenter.failing),
            busy=not is_at_rest(state) and state.step is not Step.DAMAGED,
            models=jobs.models.ids(),
            emulated=jobs.config.emulate,
            simulated=jobs.config.emulate,
            enrolled=jobs.state.is_enrolled,
            free_mb=jobs.state.free_mb(),
            problems=[],
            panel=self.panel_url,
        )
        status = store.use(lambda opened: with_stored_status(status, opened, jobs.config)) or replace(
            status, ready=False
        )
        problems = [store.damage, store.failure, describe("display") if self.presenter.failing else None]
        problems += [str(part.fault) for part in jobs.rig.part_faults]
        problems += [describe(code, message) for code, message in read_notices()]
        status.problems.extend(filter(None, chain(problems, *jobs.models.problems.values())))
        return status

    def _admit(self, job: Job) -> None:
        step = self._session.state.step
        if step is Step.DAMAGED and isinstance(job, RebuildStore):
            return
        if self._store.damage:
            raise DeviceError(f"{self._store.damage}; run `breathprint verify`", "store_damaged")
        if self._stopping or not is_at_rest(self._session.state):
            doing = "another job is running" if step in WORKING else "someone is using its buttons"
            raise DeviceError(f"the device is busy: {doing}; try again when that is done", "busy")

    def _carry_out(self, effect: Job | Order) -> None:
        match effect:
            case Order.CANCEL:
                self._cancel()
            case Order.CONTINUE:
                self._chip_moved.set()
            case Order.MEASURE_BREATH:
                self._worker.cancel.clear()
                self._worker.submit(self._measure_breath, self._show_result)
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
        # Nobody moves the chip for a program that drives an emulator.
        next_spot = None if self._client and self._jobs.config.emulate else self._wait_for_chip
        progress = lambda done: self._post(Progressed(done))  # noqa: E731
        self._worker.submit(
            partial(self._jobs.run, job, progress, self._worker.cancel, next_spot),
            partial(self._end_job, job),
        )

    def _wait_for_chip(self, number: int, total: int) -> None:
        """On the worker, with the laser off."""
        self._chip_moved.clear()
        if not self._worker.cancel.is_set():
            self._post(NextSpot(number, total))
            self._chip_moved.wait()
        if self._worker.cancel.is_set():
            raise Fault("cancelled")

    def _measure_breath(self) -> Breath:
        """On the worker."""
        facts = self._session.facts
        return self._jobs.rig.measure_breath(
            facts.flow_band_l_min,
            facts.breath_s,
            lambda flow_l_min, seconds: self._post(Progressed(seconds / facts.breath_s, flow_l_min)),
            self._worker.cancel,
        )

    def _end_job(self, job: Job, result: JobResult | Refusal) -> None:
        """Shows and returns what the worker has stored, or says why it stored nothing."""
        client, self._client = self._client, None
        if isinstance(job, RebuildStore):
            self._store.damage = None
        if isinstance(result, StoreDamaged):
            self._store.give_up(result.problem)
        self._show_result(result)
        self._loop.set_timer(self._check_parts, 0)
        if not isinstance(result, Refusal):
            self._sync.has_news()
        if client:
            _settle(client, result)

    def _show_result(self, result: JobResult | Breath | Refusal) -> None:
        if isinstance(result, Refusal):
            self._session.handle(
                Finished(
                    Notice(result.code, detail=str(result) if says_more(result.code, str(result)) else "")
                )
            )
        else:
            self._session.handle(Finished(result))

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
