"""The operator's side of the daemon: feeds the workflow its inputs and facts, and shows where it stands."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from device.clock import Moment
from device.daemon.event_loop import EventLoop
from device.daemon.facts import HISTORY_LENGTH, gather_facts
from device.daemon.guarded_store import GuardedStore
from device.daemon.jobs import JobRunner
from device.identifiers import new_subject_code
from device.screens import wording
from device.screens.presenter import Presenter
from device.store import Store
from device.workflow.machine import advance, is_at_rest, patience_s
from device.workflow.state import Effect, Facts, Finished, Input, Pressed, State, Step, TimedOut
from models.records.stored import CurrentRecord

REDRAW_S = 2.0  # after the display failed


class Session:
    def __init__(
        self,
        loop: EventLoop,
        jobs: JobRunner,
        store: GuardedStore,
        presenter: Presenter,
        carry_out: Callable[[Effect], None],
    ) -> None:
        self._loop, self._jobs, self._store, self._presenter = loop, jobs, store, presenter
        self._carry_out = carry_out
        self.state = State()
        self._facts = Facts(now=Moment(datetime.now(UTC), False), simulated=jobs.config.emulate)

    def handle(self, heard: Input) -> None:
        # The menus hold still while a test is being entered; the worker checks again before it measures.
        if self.state.step is Step.HOME and heard == Pressed("select"):
            self.gather()
        elif isinstance(heard, Finished) and isinstance(heard.shown, CurrentRecord):
            # Retry, then Back, reaches the subjects' menu with no new look at the store.
            history = (heard.shown, *self._facts.history)[:HISTORY_LENGTH]
            self._facts = replace(self._facts, history=history, new_subject=new_subject_code())
        before = self.state
        self.state, effect = advance(before, heard, self._facts)
        if self.state is not before:
            self._loop.set_timer(self._time_out, patience_s(self.state))
        self.draw()
        if effect:
            self._carry_out(effect)

    def draw(self) -> None:
        if self._store.damage and is_at_rest(self.state):
            self.state = State(Step.DAMAGED)
        self._presenter.show(wording.view_of(self.state, self._facts), self.state.shown)
        self._loop.set_timer(self.draw, REDRAW_S if self._presenter.failing else None)

    def show_syncing(self, syncing: bool) -> None:
        if syncing != self._facts.syncing:
            self._facts = replace(self._facts, syncing=syncing)
            self.draw()

    def gather(self) -> None:
        old = self._facts
        new = self._store.use(lambda store: gather_facts(store, self._jobs.config, self._jobs.models))
        self._facts = replace(
            new or replace(old, assays={}), syncing=old.syncing, new_subject=new_subject_code()
        )
        # A lot seen to be expired stays so after a boot at 1970.
        if self._facts.now.utc.date() != old.now.utc.date():
            self._store.use(Store.remember_time)

    def _time_out(self) -> None:
        self.handle(TimedOut())
