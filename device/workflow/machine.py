"""The transitions."""

from dataclasses import replace
from datetime import date
from typing import Any

from device.identifiers import MAX_LENGTH, checked_code, month_end, read_lot_barcode
from device.requests import MAX_FLOW_L_MIN, Calibrate, Job, OverrideLock, RebuildStore, RunControl, RunTest
from device.workflow.menus import choices
from device.workflow.state import (
    Choice,
    Effect,
    Facts,
    Finished,
    Form,
    Input,
    Lot,
    Notice,
    Order,
    Pressed,
    Progressed,
    Scanned,
    Started,
    State,
    Step,
    TimedOut,
)
from models.assays.table import ASSAYS
from models.errors import InputError
from models.records.stored import CurrentRecord

IDLE_S = 900  # then the display forgets the subject, and an abandoned test stops blocking the command line

Transition = tuple[State, Effect | None]

_ASKS_FOR_A_CODE = (Step.OPERATOR, Step.SUBJECT, Step.LOT)
_BREATH = {Step.INHALE: Step.EXHALE, Step.EXHALE: Step.FLOW}  # timed steps, and what follows each
_AT_REST = (Step.HOME, Step.OUTCOME, Step.REPORT, Step.NOTICE, Step.HISTORY, Step.STATUS)
_SERVICES = {Choice.CONTROL: RunControl, Choice.CALIBRATION: Calibrate, Choice.OVERRIDE: OverrideLock}
_OPENS = {
    Choice.TEST: Step.OPERATOR,
    Choice.HISTORY: Step.HISTORY,
    Choice.STATUS: Step.STATUS,
    Choice.SERVICE: Step.SERVICE,
    Choice.SWITCH_OFF: Step.CONFIRM_OFF,
    Choice.SPELL: Step.SPELL,
}
_REASONS = {Choice.NO_MATERIAL: "no control material at hand", Choice.SUPERVISOR: "approved by a supervisor"}
# Invalid for the way it was photographed: the filter is still good, so the subject is spared a second dose.
_BAD_PHOTO = ("low_resolution", "no_disc", "no_mark", "disc_cut_off", "blurred", "exposure_clipped")


def advance(state: State, heard: Input, facts: Facts) -> Transition:
    match heard:
        case Pressed(button):
            return _press(state, button, facts)
        case Scanned(text):
            asking = state.before if state.step is Step.SPELL else state
            if asking and asking.step is Step.SUBJECT and text.strip() == asking.form.operator:
                return _notice(asking, "badge_again"), None  # a scanner often reads a badge twice
            if asking and asking.step in _ASKS_FOR_A_CODE:
                return _take_code(asking, text, facts), None
        case TimedOut():
            return _time_out(state, facts), None
        case Started(job):
            return State(Step.RUNNING, Form(type(job), subject=getattr(job, "subject", ""))), job
        case Progressed(fraction) if state.step is Step.RUNNING:
            return replace(state, progress=fraction), None
        case Finished(shown):
            step = {CurrentRecord: Step.OUTCOME, Notice: Step.NOTICE}.get(type(shown), Step.REPORT)
            return State(step, state.form, before=_second_try(state.before, shown), shown=shown), None
        case Notice(code) if hears_news(state) or (state.step is Step.OFF and code == "power_off_failed"):
            return _notice(State(), code), None
    return state, None


def patience_s(state: State) -> float | None:
    """How long the state may stand before `TimedOut`."""
    if state.step in _BREATH:
        return 1
    return None if state.step in (Step.HOME, Step.RUNNING, Step.OFF, Step.DAMAGED) else IDLE_S


def is_at_rest(state: State) -> bool:
    """Whether a job from the command line may take over the display."""
    return state.step in _AT_REST


def hears_news(state: State) -> bool:
    """Whether a `Notice` would be shown: on the first screen, or in place of the last sync's verdict."""
    return state.step is Step.HOME or state.shown in (Notice("synced"), Notice("sync_failed"))


def _second_try(started_at: State | None, shown: object) -> State | None:
    """Where Back leads after a job that gave nothing of use, with the codes and the lot as they were entered."""
    if not isinstance(shown, CurrentRecord):
        return started_at if isinstance(shown, Notice) else None
    if shown.outcome not in ("fault", "invalid"):
        return None
    if started_at and shown.outcome == "invalid" and shown.code not in _BAD_PHOTO:
        return _back_to(started_at, Step.PREPARE)  # a filter test then takes a new breath and a new flow
    return started_at


def _press(state: State, button: str, facts: Facts) -> Transition:
    if state.step is Step.RUNNING:
        cancels = button == "back" and state.form.kind is not RebuildStore
        return (replace(state, cancelling=True), Order.CANCEL) if cancels else (state, None)
    if state.step is Step.OFF or (state.step in _BREATH and button != "back"):
        return state, None
    if state.step is Step.FLOW:
        return _set_flow(state, button, facts), None
    menu = choices(state, facts)
    if button == "select":
        return _choose(state, menu[state.cursor % len(menu)], facts) if menu else _proceed(state)
    if button == "next":
        return replace(state, cursor=state.cursor + 1), None
    if state.step is Step.SPELL:
        return replace(state, cursor=state.cursor - 1), None
    return state.before or (state if state.step is Step.DAMAGED else State()), None


def _choose(state: State, choice: Any, facts: Facts) -> Transition:
    form = state.form
    if choice in (Choice.TEST, Choice.SERVICE) and not facts.assays:
        return _notice(state, "store_failed"), None
    if isinstance(choice, Choice) and choice in _OPENS:
        return _go(state, _OPENS[choice]), None
    match state.step:
        case Step.HOME:
            return state, Order.SYNC
        case Step.DAMAGED:
            return _run(state, RebuildStore("buttons"))
        case Step.REASON:
            return _run(state, OverrideLock(form.assay, form.operator, _REASONS[choice]))
        case Step.SERVICE:
            following = _go(state, Step.OPERATOR, kind=_SERVICES[choice])
        case Step.HISTORY:
            following = replace(_go(state, Step.OUTCOME), shown=choice)
        case Step.ASSAY:
            following = _take_assay(replace(state, form=replace(form, assay=choice)), facts)
        case Step.SPELL:
            following = _spell(state, choice, facts)
        case Step.LOT:
            following = _take_lot(state, choice, facts)
        case Step.YEAR if choice is Choice.NO_EXPIRY:
            following = _go(state, Step.PREPARE)
        case Step.YEAR:
            following = _go(state, Step.MONTH, expiry=date(choice, 1, 1))
        case Step.MONTH:
            assert form.expiry
            following = _take_lot(state, Lot(form.lot, month_end(form.expiry.year, choice)), facts)
        case _:
            following = _take_code(
                state, facts.new_subject if choice is Choice.NEW_SUBJECT else choice, facts
            )
    return following, None


def _proceed(state: State) -> Transition:
    """Select, where there is no menu."""
    match state.step:
        case Step.PREPARE if state.form.kind is RunTest and ASSAYS[state.form.assay].needs_flow:
            return _go(state, Step.READY), None
        case Step.READY:
            return replace(state, step=Step.INHALE, cursor=0), None  # Back then starts over with a new filter
        case Step.PREPARE | Step.LOAD:
            return _run(state, _job(state.form))
        case Step.CONFIRM_OFF:
            return State(Step.OFF), Order.POWER_OFF
        case Step.NOTICE | Step.HISTORY if state.before:
            return state.before, None
    return State(), None


def _time_out(state: State, facts: Facts) -> State:
    if state.step not in _BREATH:
        return State()
    if state.cursor + 1 < facts.inhale_s:
        return replace(state, cursor=state.cursor + 1)
    return replace(state, step=_BREATH[state.step], cursor=0)


def _set_flow(state: State, button: str, facts: Facts) -> State:
    """It starts blank, so that pressing on cannot record a flow that nobody read."""
    flow = state.form.flow_l_min
    if button == "select":
        return state if flow is None else _go(state, Step.LOAD)
    if flow is None and button == "back":
        return state.before or State()
    flow = facts.set_flow_l_min if flow is None else flow + (1 if button == "next" else -1)
    return replace(state, form=replace(state.form, flow_l_min=min(max(flow, 1), MAX_FLOW_L_MIN)))


def _spell(state: State, choice: Any, facts: Facts) -> State:
    assert state.before
    if choice is Choice.DONE:
        return _take_code(state.before, state.text, facts) if state.text else state
    if choice is Choice.DELETE:
        return replace(state, text=state.text[:-1]) if state.text else state.before
    return replace(state, text=(state.text + choice)[:MAX_LENGTH])


def _take_code(state: State, text: str, facts: Facts) -> State:
    role = state.step.name.lower()
    text, expiry = read_lot_barcode(text) if state.step is Step.LOT else (text, None)
    try:
        code = checked_code(role, text)
    except InputError:
        return _notice(state, "bad_code")
    if state.step is Step.OPERATOR:
        return _go(state, Step.SUBJECT if state.form.kind is RunTest else Step.ASSAY, operator=code)
    if state.step is Step.SUBJECT:
        return _go(state, Step.ASSAY, subject=code)
    known = dict(facts.assays[state.form.assay].lots)
    if expiry or code in known:
        return _take_lot(state, Lot(code, expiry or known[code]), facts)
    return _go(state, Step.YEAR, lot=code)


def _take_assay(state: State, facts: Facts) -> State:
    if state.form.kind is not RunTest:
        return _go(state, Step.REASON if state.form.kind is OverrideLock else Step.PREPARE)
    blocked_by = facts.assays[state.form.assay].blocked_by
    return _notice(state, blocked_by) if blocked_by else _go(state, Step.LOT)


def _take_lot(state: State, lot: Lot, facts: Facts) -> State:
    if lot.expiry and lot.expiry < facts.now.utc.date():
        return _notice(_back_to(state, Step.LOT), "lot_expired")
    return _go(state, Step.PREPARE, lot=lot.code, expiry=lot.expiry)


def _go(state: State, step: Step, **entered: Any) -> State:
    return State(step, replace(state.form, **entered), before=state)


def _back_to(state: State, step: Step) -> State:
    while state.step is not step and state.before:
        state = state.before
    return state


def _job(form: Form) -> Job:
    if form.kind is RunTest:
        expiry = form.expiry.isoformat() if form.expiry else None
        return RunTest(form.assay, form.operator, form.subject, form.lot, expiry, form.flow_l_min)
    return (Calibrate if form.kind is Calibrate else RunControl)(form.assay, form.operator)


def _run(state: State, job: Job) -> Transition:
    return State(Step.RUNNING, replace(state.form, kind=type(job)), before=state), job


def _notice(state: State, code: str) -> State:
    return State(Step.NOTICE, state.form, before=state, shown=Notice(code))
