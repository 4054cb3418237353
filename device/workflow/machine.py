"""The transitions."""

from dataclasses import replace

from device.acquire.breath import Breath
from device.quality.messages import FAR_CAUSES
from device.requests import ConfirmClock, Job, JobResult
from device.scans import Code, CodeKind
from device.workflow.codes import ASKS_FOR, take, take_scan
from device.workflow.facts import Facts, Notice
from device.workflow.forms import ask_next, form_of, job_of, new_form, obstacle
from device.workflow.menus import menu
from device.workflow.spelling import spell
from device.workflow.state import (
    MEASURING,
    Effect,
    Finished,
    Input,
    NextSpot,
    Order,
    Pressed,
    Progressed,
    Scanned,
    Started,
    State,
    Step,
    Task,
    TimedOut,
)
from models.assays.table import ASSAYS
from models.records.quality import Calibration
from models.records.stored import CurrentRecord

IDLE_S = 900  # then the display forgets the subject, and an abandoned test stops blocking the command line

# The task that a notice offers, by its code.
REMEDIES = {
    "not_calibrated": Task.CALIBRATION,
    "calibration_mismatch": Task.CALIBRATION,
    "control_due": Task.CONTROL,
    "control_failed": Task.CONTROL,
    "drift": Task.OVERRIDE,
    "disk_low": Task.PRUNE,
    "clock_jump": Task.SET_CLOCK,
}
WORKING = (Step.RUNNING, Step.MOVE_CHIP, Step.BLOW)  # until `Finished`
_COUNTED = (Step.INHALE, Step.EXHALE)
_AT_REST = (Step.HOME, Step.OUTCOME, Step.REPORT, Step.NOTICE, Step.HISTORY, Step.STATUS)
# Invalid for the way it was photographed: the filter is still good, so the subject is spared a second dose.
_BAD_PHOTO = ("low_resolution", "no_disc", "no_mark", "disc_cut_off", "blurred", "exposure_clipped")


def advance(state: State, heard: Input, facts: Facts) -> tuple[State, tuple[Effect, ...]]:
    refused, state = state.refused_scan, replace(state, refused_scan=False)
    following = state
    match heard:
        case Pressed():
            following, refused = _press(state, heard, facts), False
        case Scanned(text):
            taken = take_scan(state, text, facts)
            following, refused = taken or state, taken is None
        case TimedOut():
            following = _time_out(state, facts)
        case Started(job):
            following = State(Step.RUNNING, form_of(job), effects=(job,))
        case Progressed() if state.step in WORKING:
            following = replace(state, progress=heard)
        case NextSpot() if state.step is Step.RUNNING and not state.cancelling:
            following = replace(state, step=Step.MOVE_CHIP, shown=heard)
        case Finished(result):
            following = _finish(state, result)
        case Notice(code) if hears_news(state) or (state.step is Step.OFF and code == "power_off_failed"):
            following = State().show(Step.NOTICE, heard)
    return replace(following, effects=(), refused_scan=refused), following.effects


def patience_s(state: State) -> float | None:
    """How long the state may stand before `TimedOut`."""
    if state.step in _COUNTED:
        return 1
    return None if state.step in (Step.RUNNING, Step.BLOW, Step.OFF, Step.DAMAGED) else IDLE_S


def is_at_rest(state: State) -> bool:
    """Whether the display can be taken over with nothing lost. A notice may stand in front of a half-entered test."""
    if state.step is Step.NOTICE and state.before:
        return is_at_rest(state.before)
    return state.step in _AT_REST


def hears_news(state: State) -> bool:
    """Whether a `Notice` would be shown: on the first screen, or in place of the last sync's verdict."""
    return state.step is Step.HOME or state.shown in (Notice("synced"), Notice("sync_failed"))


def needs_supervisor(state: State) -> bool:
    """Whether the screen shows a calibration that a supervisor can now approve."""
    return bool(state.before and isinstance(state.shown, Calibration) and state.shown.cause in FAR_CAUSES)


def can_correct(state: State) -> bool:
    from_history = state.before and state.before.step is Step.HISTORY
    return bool(from_history and isinstance(state.shown, CurrentRecord) and not state.shown.void)


def can_overrule(state: State) -> bool:
    """Whether a code that looks like another kind may be used all the same."""
    if not state.before or state.before.step is Step.SUPERVISOR:
        return False
    return isinstance(state.shown, Code) and ASKS_FOR[state.before.step] in state.shown.allowed


def _press(state: State, pressed: Pressed, facts: Facts) -> State:
    button = pressed.button
    if state.step in WORKING:
        if button == "select" and state.step is Step.MOVE_CHIP:
            return replace(state, step=Step.RUNNING, shown=None).ask_for(Order.CONTINUE)
        return _cancel(state) if button == "back" and state.form.task in MEASURING else state
    if state.step is Step.OFF or (state.step in _COUNTED and button != "back"):
        return state
    if state.step is Step.SPELL:
        return spell(state, button, facts)
    if button == "back":
        return _back(state)
    if button == "next":
        return _next(state, facts)
    if entries := menu(state, facts):
        return entries[state.cursor % len(entries)].choose()
    if state.step is Step.CONFIRM and state.cursor + 1 < pressed.pages:  # nothing is confirmed unseen
        return replace(state, cursor=state.cursor + 1)
    return _select(state, facts)


def _back(state: State) -> State:
    before = state.before or State()
    if state.step is Step.DISCARD:
        return state.earlier(Step.PREPARE) or State()
    if state.step in (Step.FLOW, Step.LOAD) and before.step is Step.PREPARE:
        return state.go(Step.DISCARD)
    return state if state.step is Step.DAMAGED else before


def _next(state: State, facts: Facts) -> State:
    match state.step:
        case Step.CONFIRM if state.form.task is Task.TEST:
            return replace(state, cursor=0).go(Step.CHANGE)
        case Step.CONFIRM if state.form.task is Task.SET_CLOCK:
            return _run(state, ConfirmClock(state.form.operator, accept=False))
        case Step.CONFIRM:
            return state
        case Step.EXPIRED:
            return state.go(Step.YEAR)
        case Step.WRONG_KIND if can_overrule(state) and state.before and isinstance(state.shown, Code):
            return take(state.before, state.shown, ASKS_FOR[state.before.step], facts)
        case Step.FLOW:
            return state.go(Step.FLOW_SET)
    return replace(state, cursor=state.cursor + 1)


def _select(state: State, facts: Facts) -> State:
    """Where there is no menu."""
    form, shown, before = state.form, state.shown, state.before or State()
    match state.step:
        case Step.CONFIRM if form.task is Task.TEST:
            return obstacle(state, form, facts) or replace(state, cursor=0).go(Step.PREPARE)
        case Step.PREPARE if form.assay and ASSAYS[form.assay].needs_flow:
            return state.go(Step.READY)
        case Step.READY:  # Back then starts over, with a new filter
            return obstacle(state, form, facts) or replace(state, step=Step.INHALE, cursor=0)
        case Step.CONFIRM | Step.PREPARE | Step.LOAD:
            return obstacle(state, form, facts) or _run(state, job_of(form))
        case Step.FLOW:  # pressing on must not record a flow that nobody read
            return state
        case Step.NEW_OPERATOR if isinstance(shown, Code):
            return take(before, shown, CodeKind.BADGE, facts)
        case Step.OUTCOME if can_correct(state) and isinstance(shown, CurrentRecord):
            return state.show(Step.CORRECT, shown)
        case Step.REPORT if needs_supervisor(state):
            return state.go(Step.SUPERVISOR)
        case Step.NOTICE if isinstance(shown, Notice) and shown.code in REMEDIES:
            remedy = new_form(REMEDIES[shown.code], facts)
            return ask_next(State(), replace(remedy, assay=shown.assay or remedy.assay), facts)
        case Step.OUTCOME | Step.REPORT:
            return State()
        case Step.CONFIRM_OFF:
            return State(Step.OFF).ask_for(Order.POWER_OFF)
    return before


def _time_out(state: State, facts: Facts) -> State:
    if state.step is Step.MOVE_CHIP:
        return _cancel(state)
    if state.step not in _COUNTED:
        return State()
    if state.cursor + 1 < facts.breath_s:
        return replace(state, cursor=state.cursor + 1)
    if state.step is Step.INHALE and facts.measures_flow:
        return replace(state, step=Step.BLOW, cursor=0).ask_for(Order.MEASURE_BREATH)
    return replace(state, step=Step.EXHALE if state.step is Step.INHALE else Step.FLOW, cursor=0)


def _finish(state: State, result: JobResult | Breath | Notice) -> State:
    """Back leads to a second try, with the codes as they were confirmed, after a job that gave nothing of use."""
    form, before = state.form, state.before
    match result:
        case Breath(problem=str(problem)):
            return State(Step.NOTICE, form, before, shown=Notice(problem))
        case Breath():
            return State(
                Step.LOAD, replace(form, flow_l_min=result.flow_l_min, volume_l=result.volume_l), before
            )
        case Notice():
            return State(Step.NOTICE, form, before, shown=result._replace(assay=form.assay))
        case CurrentRecord():
            if form.record or result.outcome in ("result", "refer"):
                before = None
            elif result.outcome == "invalid" and result.code not in _BAD_PHOTO:
                before = state.earlier(Step.PREPARE)  # a filter test then takes a new breath and a new flow
            return State(Step.OUTCOME, form, before, shown=result)
    return State(Step.REPORT, form, None if getattr(result, "passed", True) else before, shown=result)


def _cancel(state: State) -> State:
    step = Step.RUNNING if state.step is Step.MOVE_CHIP else state.step
    return replace(state, step=step, shown=None, cancelling=True).ask_for(Order.CANCEL)


def _run(state: State, job: Job) -> State:
    return state.go(Step.RUNNING).ask_for(job)
