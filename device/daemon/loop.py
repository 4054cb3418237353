"""The one loop that owns the daemon's state. Buttons, scanner, clients and the worker all feed its queue."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from itertools import chain
from typing import Any

from device.clock import Moment
from device.codes import describe
from device.daemon.facts import HISTORY_LENGTH, gather_facts, gather_status
from device.daemon.guarded_store import GuardedStore
from device.daemon.jobs import Bench
from device.daemon.requests import JOB_COMMANDS, read_job
from device.daemon.sync_launcher import SyncLauncher
from device.daemon.systemd import Supervisor, power_off
from device.errors import DeviceError
from device.identifiers import new_subject_code
from device.screens import wording
from device.screens.presenter import Presenter
from device.store import Store
from device.store.database import StoreDamaged
from device.workflow.machine import advance, hears_news, is_at_rest, patience_s
from device.workflow.state import (
    Event,
    Facts,
    Finished,
    Job,
    Noticed,
    Pressed,
    Progressed,
    Request,
    Scanned,
    Started,
    State,
    Step,
    TimedOut,
)
from hw.faults import Fault
from models.errors import InputError

REDRAW_S = 2.0  # after the display failed
REMEMBER_TIME_S = 3600
KEEP_DARK_S = 5.0
NEVER = float("inf")

Reply = Future[dict[str, Any]]
log = logging.getLogger(__name__)


class Daemon:
    """`ask` and `stop` may be called from any thread; the rest runs on the thread that calls `run`."""

    def __init__(self, bench: Bench, presenter: Presenter, supervisor: Supervisor) -> None:
        self._bench, self._presenter, self._supervisor = bench, presenter, supervisor
        self._sync = SyncLauncher(bench.state, bench.config)
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._worker = ThreadPoolExecutor(1, "worker")
        self._cancel = threading.Event()
        self._store = GuardedStore(bench.state)
        self._state = State()
        self._facts = Facts(now=Moment(datetime.now(UTC), False), simulated=bench.config.emulate)
        self._client: Reply | None = None  # waiting for the running job
        self._waiting: set[Reply] = set()
        self._news: str | None = None  # how a sync ended, until it can be shown
        self._stopping = False
        self._gate = threading.Lock()
        self._timeout_due = self._redraw_due = self._remember_due = self._dark_due = NEVER
        self.panel_url: str | None = None

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """Raises InputError or DeviceError."""
        reply: Reply = Future()
        with self._gate:
            if self._stopping:
                raise DeviceError("the daemon is stopping", "not_running")
            self._waiting.add(reply)
            reply.add_done_callback(self._waiting.discard)
            self._inbox.put(partial(self._serve, request, reply))
        return reply.result()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._inbox.put(self._begin_stop)

    def run(self, on_ready: Callable[[], None]) -> None:
        try:
            self._start()
            on_ready()
            while not (self._stopping and self._state.step is not Step.RUNNING and self._inbox.empty()):
                due = min(
                    self._timeout_due,
                    self._redraw_due,
                    self._remember_due,
                    self._dark_due,
                    self._sync.due,
                    self._supervisor.due,
                )
                with suppress(queue.Empty):
                    self._inbox.get(timeout=max(0.0, due - time.monotonic()))()
                self._keep_time()
        finally:
            self._finish()

    def _start(self) -> None:
        bench = self._bench
        failures = bench.shelf.refresh()
        for failure in failures:
            self._store.log("model_failed", **failure)
        for fault in bench.rig.listen(self._poster(Pressed), self._poster(Scanned)):
            log.warning("%s", fault)
        self._store.log(
            "started", version=version("breathprint"), emulated=bench.config.emulate, models=self._model_ids()
        )
        self._gather()
        self._draw()
        if failures:
            self._handle(Noticed("model_failed"))
        self._remember_due = time.monotonic() + REMEMBER_TIME_S
        if "spectrum" in bench.config.assays and bench.config.laser.model == "cobolt":
            self._plan_darkness()
        self._supervisor.notify("READY=1")

    def _begin_stop(self) -> None:
        with self._gate:
            self._stopping = True
        self._supervisor.notify("STOPPING=1")
        self._cancel.set()

    def _finish(self) -> None:
        self._begin_stop()
        self._bench.rig.make_safe()
        self._sync.stop()
        self._worker.shutdown()
        for reply in list(self._waiting):  # only if the loop itself failed
            reply.set_exception(DeviceError("the daemon stopped before it answered", "no_answer"))
        self._store.log("stopped")
        self._store.close()
        if self._state.step is not Step.OFF:
            self._presenter.show(replace(wording.STOPPED, simulated=self._facts.simulated))

    def _keep_time(self) -> None:
        self._supervisor.keep_alive()
        now = time.monotonic()
        if now >= self._timeout_due:
            self._timeout_due = NEVER
            self._handle(TimedOut())
        if now >= self._redraw_due or (self._store.damage and is_at_rest(self._state)):
            self._draw()
        if now >= self._remember_due:
            self._remember_due = now + REMEMBER_TIME_S
            self._store.use(Store.remember_time)
        if now >= self._dark_due:
            self._dark_due = NEVER
            # On the worker: never during an exposure, and a silent laser cannot hold up the buttons.
            told = self._worker.submit(self._bench.rig.keep_dark)
            told.add_done_callback(lambda _: self._inbox.put(self._plan_darkness))
        self._news = self._sync.look(may_start=is_at_rest(self._state) and not self._stopping) or self._news
        if self._sync.running != self._facts.syncing:
            self._facts = replace(self._facts, syncing=self._sync.running)
            self._draw()
        if self._news and hears_news(self._state):
            self._handle(Noticed(self._news))
            self._news = None

    def _plan_darkness(self) -> None:
        self._dark_due = time.monotonic() + KEEP_DARK_S

    def _poster(self, event_type: Callable[[Any], Event]) -> Callable[[Any], None]:
        return lambda value: self._inbox.put(partial(self._handle, event_type(value)))

    def _handle(self, event: Event) -> None:
        if self._stopping and not isinstance(event, Finished | Started):
            return
        # The menus hold still while a test is being entered; the worker checks again before it measures.
        if self._state.step is Step.HOME and event == Pressed("select"):
            self._gather()
        before = self._state
        self._state, effect = advance(before, event, self._facts)
        if self._state is not before:
            patience = patience_s(self._state)
            self._timeout_due = time.monotonic() + patience if patience else NEVER
        if effect is Request.CANCEL:
            self._cancel.set()
        elif effect is Request.SYNC:
            self._sync.ask()
        elif isinstance(effect, Job):
            self._launch(effect)
        self._draw()
        if effect is Request.POWER_OFF:
            self._power_off()

    def _draw(self) -> None:
        if self._store.damage and is_at_rest(self._state):
            self._state = State(Step.DAMAGED)
        record = self._state.shown if self._state.step is Step.OUTCOME else None
        self._presenter.show(wording.view_of(self._state, self._facts), record)
        self._redraw_due = time.monotonic() + REDRAW_S if self._presenter.failing else NEVER

    def _serve(self, request: dict[str, Any], reply: Reply) -> None:
        command = request["command"]
        try:
            if command in JOB_COMMANDS:
                job = read_job(request, emulated=self._bench.config.emulate)
                self._admit(job)
                self._client = reply
                self._handle(Started(job))
            elif command == "status":
                reply.set_result(self._status())
            elif command == "view":
                view = self._presenter.view
                reply.set_result(
                    {"view": view, "frame": self._presenter.frames, "step": self._state.step.name}
                )
            elif command == "cancel":
                if self._client:
                    self._cancel.set()
                reply.set_result({})
            elif command == "reload":
                self._worker.submit(self._reload, reply)
            else:
                raise InputError(f"unknown command {command!r}")
        except (InputError, DeviceError) as error:
            reply.set_exception(error)

    def _admit(self, job: Job) -> None:
        if self._state.step is Step.DAMAGED and job.kind == "rebuild":
            return
        if self._store.damage:
            raise DeviceError(f"{self._store.damage}; run `breathprint verify`", "store_damaged")
        if self._stopping or not is_at_rest(self._state):
            doing = (
                "another job is running"
                if self._state.step is Step.RUNNING
                else "someone is using its buttons"
            )
            raise DeviceError(f"the device is busy: {doing}; try again when that is done", "busy")

    def _launch(self, job: Job) -> None:
        self._cancel.clear()
        if job.kind == "rebuild":
            self._sync.stop()
            self._store.give_up("the store is being rebuilt")
        work = self._worker.submit(self._bench.run, job, self._poster(Progressed), self._cancel)
        work.add_done_callback(lambda done: self._inbox.put(partial(self._land, job, done)))

    def _land(self, job: Job, work: Reply) -> None:
        """Shows and returns what the worker has stored, or says why it stored nothing."""
        client, self._client = self._client, None
        if job.kind == "rebuild":
            self._store.damage = None
            self._gather()
        if failure := work.exception():
            error = _as_refusal(failure)
            if isinstance(error, StoreDamaged):
                self._store.give_up(error.problem)
            self._handle(Finished(Step.NOTICE, {"code": error.code, "message": str(error)}))
            if client:
                client.set_exception(error)
        else:
            if (
                job.kind == "test"
            ):  # Retry, then Back, reaches the subjects' menu with no new look at the store
                history = (work.result(), *self._facts.history)[:HISTORY_LENGTH]
                self._facts = replace(self._facts, history=history, new_subject=new_subject_code())
            self._handle(Finished(Step.OUTCOME if job.kind == "test" else Step.REPORT, work.result()))
            self._sync.has_news()
            if client:
                client.set_result(work.result())

    def _reload(self, reply: Reply) -> None:
        """On the worker, and so between tests."""
        try:
            with Store(self._bench.state) as store:
                self._bench.refresh_models(store)
            reply.set_result({"models": self._model_ids()})
        except Exception as error:
            reply.set_exception(_as_refusal(error))

    def _power_off(self) -> None:
        if self._bench.config.emulate:
            self._begin_stop()
            return
        self._bench.rig.make_safe()
        self._store.use(Store.remember_time)
        if not power_off(self._bench.config.shutdown_command):
            self._handle(Noticed("power_off_failed"))

    def _status(self) -> dict[str, Any]:
        bench = self._bench
        stored = self._store.use(lambda store: gather_status(store, bench.config, bench.shelf))
        problems = [self._store.damage, self._store.failure, self._presenter.failing and describe("display")]
        problems += chain.from_iterable(bench.shelf.problems.values())
        return {
            "ready": stored is not None,
            "busy": not is_at_rest(self._state) and self._state.step is not Step.DAMAGED,
            "models": self._model_ids(),
            "unsent": None,
            **(stored or {}),
            "emulated": bench.config.emulate,
            "simulated": bench.config.emulate,
            "enrolled": bench.state.is_enrolled,
            "free_mb": bench.state.free_mb(),
            "problems": list(filter(None, problems)),
            "panel": self.panel_url,
        }

    def _model_ids(self) -> dict[str, str | None]:
        return {
            assay: model.bundle.id if model else None for assay, model in self._bench.shelf.models.items()
        }

    def _gather(self) -> None:
        bench, day = self._bench, self._facts.now.utc.date()
        facts = self._store.use(lambda store: gather_facts(store, bench.config, bench.shelf))
        self._facts = replace(
            facts or replace(self._facts, assays={}),
            syncing=self._sync.running,
            new_subject=new_subject_code(),
        )
        if self._facts.now.utc.date() != day:  # a lot seen to be expired stays so after a boot at 1970
            self._store.use(Store.remember_time)


def _as_refusal(error: BaseException) -> InputError | DeviceError:
    if isinstance(error, InputError | DeviceError):
        return error
    if isinstance(error, Fault):
        return DeviceError(str(error), error.code)
    if isinstance(error, OSError):
        return DeviceError(describe("store_failed", f"{error.filename}: {error.strerror}"), "store_failed")
    log.error("a job failed", exc_info=error)
    return DeviceError(describe("internal_error", type(error).__name__), "internal_error")
