"""The operator's side of the daemon: feeds the workflow its inputs and facts, and shows where it stands."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from device.daemon.event_loop import EventLoop
from device.daemon.facts import first_facts, gather_facts
from device.daemon.guarded_store import GuardedStore
from device.daemon.jobs import JobRunner
from device.identifiers import new_subject_code
from device.requests import Job
from device.scans import sign_in
from device.screens.presenter import Presenter
from device.screens.wording import view_of
from device.store import Store
from device.store.lots import keep_lot
from device.workflow.machine import WORKING, advance, is_at_rest, patience_s
from device.workflow.state import Finished, Input, KeepLot, Order, Pressed, SignIn, State, Step, TimedOut
from models.errors import InputError

REDRAW_S = 2.0  # after the display failed
REFRESH_S = 60  # controls lapse, and days end, with nobody at the buttons


class Session:
    def __init__(
        self,
        loop: EventLoop,
        jobs: JobRunner,
        store: GuardedStore,
        presenter: Presenter,
        carry_out: Callable[[Job | Order], None],
    ) -> None:
        self._loop, self._jobs, self._store, self._presenter = loop, jobs, store, presenter
        self._carry_out = carry_out
        self.state = State()
        self.facts = first_facts(store, jobs)

    def press(self, button: str) -> None:
        self.handle(Pressed(button, self._presenter.pages))

    def handle(self, heard: Input) -> None:
        old = self.state
        new, effects = advance(old, heard, self.facts)
        self.state = new
        if isinstance(heard, TimedOut) or _position(new) != _position(old):
            self._loop.set_timer(self._time_out, patience_s(new))
        self.draw()
        is_stale = isinstance(heard, Finished) or (old.step is Step.HOME) != (new.step is Step.HOME)
        for effect in effects:
            if isinstance(effect, SignIn | KeepLot):
                self._remember(effect)
                is_stale = True
            else:
                self._carry_out(effect)
        if is_stale:
            self.refresh()

    def draw(self) -> None:
        if self._store.damage and is_at_rest(self.state):
            self.state = State(Step.DAMAGED)
        self._presenter.show(view_of(self.state, self.facts), self.state.shown)
        self._loop.set_timer(self.draw, REDRAW_S if self._presenter.failing else None)

    def show_syncing(self, syncing: bool) -> None:
        if syncing != self.facts.syncing:
            self.facts = replace(self.facts, syncing=syncing)
            self.refresh()

    def refresh(self) -> None:
        """Never before a press, so that it acts on the menu that was shown. The worker checks again for itself."""
        self._loop.set_timer(self.refresh, REFRESH_S)
        if self.state.step not in WORKING:
            old = self.facts
            new = self._store.use(lambda store: gather_facts(old, store, self._jobs)) or replace(
                old, assays={}
            )
            if not new.new_subject or any(record.subject == new.new_subject for record in new.history):
                new = replace(
                    new, new_subject=new_subject_code()
                )  # not sooner: it may be written down by now
            if new.now.utc.date() != old.now.utc.date():  # an expired lot then stays so after a boot at 1970
                self._store.use(Store.remember_time)
            self.facts = new
        self.draw()

    def _remember(self, effect: SignIn | KeepLot) -> None:
        config = self._jobs.config
        if isinstance(effect, KeepLot):
            assay, lot, operator, supervisor = effect
            with suppress(InputError):  # it expired this minute, and the test will be refused for that
                self._store.use(
                    lambda store: keep_lot(store, config, assay, lot, operator, supervisor or None)
                )
            return
        self.facts = replace(self.facts, operator=effect.operator if config.shift_hours else "")
        if effect.operator:
            self._store.use(lambda store: sign_in(store, effect.operator))
            self._loop.set_timer(self._end_shift, config.shift_hours * 3600)

    def _end_shift(self) -> None:
        self.facts = replace(self.facts, operator="")
        self.draw()

    def _time_out(self) -> None:
        self.handle(TimedOut())


def _position(state: State) -> object:
    """What changes when the operator gets on. A press that does nothing must not hold up a countdown."""
    return state.step, state.cursor, state.text, state.form
