"""What each menu offers, and where each entry leads."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from device.identifiers import month_end
from device.requests import MAX_FLOW_L_MIN, RebuildStore
from device.scans import Code, CodeKind
from device.store.lots import Lot
from device.workflow.codes import likely_kinds, sign_in, take
from device.workflow.facts import Facts, Notice
from device.workflow.forms import ask_next, assays_for, new_form
from device.workflow.state import Form, Order, SignIn, State, Step, Task
from models.records.identity import code_key
from models.records.stored import CurrentRecord

YEARS_AHEAD = 10


class Choice(Enum):
    """Entries that are neither a task, a step nor data."""

    SYNC = auto()
    SIGN_OUT = auto()
    NEW_SUBJECT = auto()
    NO_EXPIRY = auto()


class Reason(Enum):
    """The audit trail keeps this text, whatever the display's language."""

    NO_MATERIAL = "No control material"
    URGENT = "The test cannot wait"
    CHECKED = "Device was checked"
    WRONG_CODE = "Wrong code entered"
    MIXED_UP = "Samples were mixed up"
    SPOILT = "Sample was spoilt"
    NO_CONSENT = "Consent withdrawn"
    PRACTICE = "Practice test"


_CORRECTION_REASONS = (Reason.WRONG_CODE, Reason.MIXED_UP)
_REASONS = {
    Task.OVERRIDE: (Reason.NO_MATERIAL, Reason.URGENT, Reason.CHECKED),
    Task.CORRECT_SUBJECT: _CORRECTION_REASONS,
    Task.CORRECT_LOT: _CORRECTION_REASONS,
    Task.WITHDRAW: (*_CORRECTION_REASONS, Reason.SPOILT, Reason.NO_CONSENT, Reason.PRACTICE),
}

Item = Choice | Task | Step | Reason | CodeKind | Notice | CurrentRecord | Lot | date | str | float


class Entry(NamedTuple):
    item: Item  # what the display names
    choose: Callable[[], State]


def menu(state: State, facts: Facts) -> list[Entry]:
    """Empty for a step that has none."""
    return list(_MENUS[state.step](state, facts)) if state.step in _MENUS else []


def _home(state: State, facts: Facts) -> Iterator[Entry]:
    test = [_task(state, Task.TEST, facts)]
    alerts = [Entry(alert, partial(state.show, Step.NOTICE, alert)) for alert in facts.alerts]
    can_test = any(not assay.lock for assay in facts.assays.values())
    yield from test + alerts if can_test else alerts + test
    if facts.enrolled:
        yield Entry(Choice.SYNC, partial(state.ask_for, Order.SYNC))
    yield from (_step(state, step) for step in (Step.HISTORY, Step.STATUS, Step.SERVICE))
    if facts.operator:
        yield Entry(Choice.SIGN_OUT, partial(State().ask_for, SignIn("")))
    else:
        yield _task(state, Task.SIGN_IN, facts)
    yield _step(state, Step.CONFIRM_OFF)


def _service(state: State, facts: Facts) -> Iterator[Entry]:
    sticks = () if facts.enrolled else (Task.EXPORT, Task.INSTALL)
    for task in (Task.CONTROL, Task.CALIBRATION, Task.OVERRIDE, Task.PRUNE, *sticks):
        yield _task(state, task, facts)


def _history(state: State, facts: Facts) -> Iterator[Entry]:
    return (Entry(record, partial(state.show, Step.OUTCOME, record)) for record in facts.history)


def _corrections(state: State, facts: Facts) -> Iterator[Entry]:
    record = state.shown
    assert isinstance(record, CurrentRecord)
    for task in (Task.CORRECT_SUBJECT, Task.CORRECT_LOT, Task.WITHDRAW):
        form = Form(task, facts.operator, assay=record.assay, record=record)
        yield Entry(task, partial(ask_next, state, form, facts))


def _operators(state: State, facts: Facts) -> Iterator[Entry]:
    """No code comes first, so that pressing on does not sign in the last shift's operator."""
    yield _step(state, Step.SPELL)
    yield from (Entry(code, partial(sign_in, state, code, facts)) for code in facts.operators)


def _supervisors(state: State, facts: Facts) -> Iterator[Entry]:
    """No list: it would let anyone approve."""
    yield _step(state, Step.SPELL)


def _assays(state: State, facts: Facts) -> Iterator[Entry]:
    form = state.form
    assays = assays_for(form.task, facts)
    if not form.assay and (pack := form.lot):
        assays.sort(key=lambda assay: not facts.find_lot(assay, pack.code))
    for assay in assays:
        lot = form.lot if form.assay in (None, assay) else None  # the other assay's pack does not fit
        yield _filled(assay, state, replace(form, assay=assay, lot=lot), facts)


def _subjects(state: State, facts: Facts) -> Iterator[Entry]:
    yield _filled(Choice.NEW_SUBJECT, state, replace(state.form, subject=facts.new_subject), facts)
    yield _step(state, Step.SPELL)
    tested = {code_key(record.subject): record.subject for record in facts.history if not record.void}
    for code in tested.values():
        yield _filled(code, state, replace(state.form, subject=code), facts)


def _lots(state: State, facts: Facts) -> Iterator[Entry]:
    assay = facts.assays.get(state.form.assay) if state.form.assay else None
    for lot in assay.lots if assay else ():
        if not facts.is_expired(lot):
            yield _filled(lot, state, replace(state.form, lot=lot, has_new_expiry=False), facts)
    yield _step(state, Step.SPELL)


def _years(state: State, facts: Facts) -> Iterator[Entry]:
    this_year = facts.today.year
    for year in map(str, (*range(this_year, this_year + YEARS_AHEAD), this_year - 1)):
        yield Entry(year, partial(State, Step.MONTH, state.form, state, text=year))
    form = state.form
    known = facts.find_lot(form.assay, form.lot.code) if form.assay and form.lot else None
    if not (known and known.expiry):  # a date can be corrected, but not taken away
        yield _expiring(Choice.NO_EXPIRY, state, None, facts)


def _months(state: State, facts: Facts) -> Iterator[Entry]:
    """Past months come last, so that pressing on does not make a good lot expire."""
    days = [month_end(int(state.text), month) for month in range(1, 13)]
    days.sort(key=lambda day: day < facts.today)
    return (_expiring(day, state, day, facts) for day in days)


def _reasons(state: State, facts: Facts) -> Iterator[Entry]:
    for reason in _REASONS[state.form.task]:
        yield _filled(reason, state, replace(state.form, reason=reason.value), facts)


def _changes(state: State, facts: Facts) -> Iterator[Entry]:
    assay = [Step.ASSAY] if len(facts.assays) > 1 else []
    return (_step(state, step) for step in (Step.SUBJECT, *assay, Step.LOT, Step.YEAR, Step.OPERATOR))


def _kinds(state: State, facts: Facts) -> Iterator[Entry]:
    code = state.shown
    assert isinstance(code, Code) and state.before
    return (Entry(kind, partial(take, state.before, code, kind, facts)) for kind in likely_kinds(code))


def _set_flow(state: State, facts: Facts) -> Iterator[Entry]:
    yield _flow(state, facts.set_flow_l_min)
    yield from (_step(state, step) for step in (Step.FLOW_ABOVE, Step.FLOW_BELOW))


def _flows_above(state: State, facts: Facts) -> Iterator[Entry]:
    return (_flow(state, flow) for flow in range(int(facts.set_flow_l_min) + 1, MAX_FLOW_L_MIN + 1))


def _flows_below(state: State, facts: Facts) -> Iterator[Entry]:
    return (_flow(state, flow) for flow in range(round(facts.set_flow_l_min) - 1, 0, -1))


def _damaged(state: State, facts: Facts) -> Iterator[Entry]:
    rebuilding = state.go(Step.RUNNING, Form(Task.REBUILD))
    yield Entry(Task.REBUILD, partial(rebuilding.ask_for, RebuildStore("buttons")))
    yield _step(state, Step.CONFIRM_OFF)


def _step(state: State, step: Step) -> Entry:
    return Entry(step, partial(state.go, step))


def _task(state: State, task: Task, facts: Facts) -> Entry:
    return Entry(task, lambda: ask_next(state, new_form(task, facts), facts))


def _filled(item: Item, state: State, form: Form, facts: Facts) -> Entry:
    return Entry(item, partial(ask_next, state, form, facts))


def _expiring(item: Item, state: State, expiry: date | None, facts: Facts) -> Entry:
    assert state.form.lot
    return _filled(
        item, state, replace(state.form, lot=Lot(state.form.lot.code, expiry), has_new_expiry=True), facts
    )


def _flow(state: State, flow_l_min: float) -> Entry:
    return Entry(flow_l_min, lambda: state.go(Step.LOAD, replace(state.form, flow_l_min=flow_l_min)))


_MENUS: dict[Step, Callable[[State, Facts], Iterator[Entry]]] = {
    Step.HOME: _home,
    Step.SERVICE: _service,
    Step.HISTORY: _history,
    Step.CORRECT: _corrections,
    Step.OPERATOR: _operators,
    Step.SUPERVISOR: _supervisors,
    Step.ASSAY: _assays,
    Step.SUBJECT: _subjects,
    Step.LOT: _lots,
    Step.YEAR: _years,
    Step.MONTH: _months,
    Step.REASON: _reasons,
    Step.CHANGE: _changes,
    Step.WHICH_KIND: _kinds,
    Step.FLOW_SET: _set_flow,
    Step.FLOW_ABOVE: _flows_above,
    Step.FLOW_BELOW: _flows_below,
    Step.DAMAGED: _damaged,
}
