"""Each task is a form. However a field was filled, `ask_next` decides what follows, so no check can be passed by."""

from dataclasses import replace

from device.requests import (
    AmendRecord,
    Calibrate,
    ConfirmClock,
    ExportToStick,
    InstallFromStick,
    Job,
    OverrideLock,
    Prune,
    RebuildStore,
    RunControl,
    RunTest,
)
from device.workflow.facts import Facts, Notice
from device.workflow.state import Form, KeepLot, State, Step, Task
from models.records.assay import Assay
from models.records.identity import code_key

# What each task asks for after the operator, in order. All then end in Step.CONFIRM.
_FIELDS = {
    Task.TEST: (Step.ASSAY, Step.SUBJECT, Step.LOT),
    Task.CONTROL: (Step.ASSAY,),
    Task.CALIBRATION: (Step.ASSAY,),
    Task.OVERRIDE: (Step.ASSAY, Step.REASON, Step.SUPERVISOR),
    Task.CORRECT_SUBJECT: (Step.SUBJECT, Step.REASON),
    Task.CORRECT_LOT: (Step.LOT, Step.REASON),
    Task.WITHDRAW: (Step.REASON,),
    Task.EXPORT: (Step.SUPERVISOR,),
    Task.INSTALL: (Step.SUPERVISOR,),
}
_CLIENT_TASKS = {RunTest: Task.TEST, RunControl: Task.CONTROL, Calibrate: Task.CALIBRATION}


def assays_for(task: Task, facts: Facts) -> list[Assay]:
    """The one that was last tested comes first."""
    offered = [
        name for name, assay in facts.assays.items() if task is not Task.OVERRIDE or assay.can_override
    ]
    return sorted(offered, key=lambda name: not (facts.history and facts.history[0].assay == name))


def new_form(task: Task, facts: Facts) -> Form:
    """A test starts with the last test's assay and lot, if those can be used and no other pack was seen since."""
    assays = assays_for(task, facts)
    form = Form(task, facts.operator, assay=assays[0] if len(assays) == 1 else None)
    last = facts.history[0] if facts.history and task is Task.TEST else None
    if last and last.assay in assays and not facts.assays[last.assay].lock:
        newest = facts.assays[last.assay].lots[:1]
        lot = next((lot for lot in newest if code_key(lot.code) == code_key(last.lot)), None)
        return replace(form, assay=last.assay, lot=None if last.void or facts.is_expired(lot) else lot)
    return form


def ask_next(state: State, form: Form, facts: Facts) -> State:
    """The first thing that the form lacks, or what stands in its way, or else its confirmation."""
    if not facts.assays:
        return State().show(Step.NOTICE, Notice("store_failed"))
    # Back may lead to before a change of operator.
    form = replace(form, operator=facts.operator or form.operator)
    if not form.operator:
        return state.go(Step.OPERATOR, form)
    if form.task is Task.SIGN_IN:
        return State()
    if code_key(form.subject) == code_key(form.record.operator if form.record else form.operator):
        again = _in_place_of(Step.SUBJECT, state).go(Step.SUBJECT, replace(form, subject=""))
        return again.show(Step.NOTICE, Notice("badge_again"))
    if form.task is Task.OVERRIDE and not assays_for(form.task, facts):
        return State().show(Step.NOTICE, Notice("not_locked"))
    if not (form.assay and form.lot):
        return _ask_for_field(state, form, facts)
    known = facts.find_lot(form.assay, form.lot.code)
    if not form.has_new_expiry:
        return _ask_for_field(state, replace(form, lot=known), facts) if known else state.go(Step.YEAR, form)
    if facts.is_expired(known) and not facts.is_expired(form.lot) and not form.supervisor:
        return state.go(Step.SUPERVISOR, form)
    # A supervisor's word holds for this one lot.
    following = _ask_for_field(state, replace(form, has_new_expiry=False, supervisor=""), facts)
    return following.ask_for(KeepLot(form.assay, form.lot, form.operator, form.supervisor))


def obstacle(state: State, form: Form, facts: Facts) -> State | None:
    """Why this test cannot go on. Asked again before the breath and before the measurement, as time passes."""
    if form.task is not Task.TEST or not form.assay:
        return None
    if facts.is_expired(form.lot):
        # With the lot cleared, so that pressing on cannot fall back on the one before.
        return (
            _in_place_of(Step.LOT, _in_place_of(Step.CONFIRM, state))
            .go(Step.LOT, replace(form, lot=None))
            .go(Step.EXPIRED, form)
        )
    lock = facts.assays[form.assay].lock if facts.assays else "store_failed"
    return state.show(Step.NOTICE, Notice(lock, form.assay)) if lock else None


def job_of(form: Form) -> Job:
    """For a form that is complete."""
    operator, supervisor, lot = form.operator, form.supervisor or None, form.lot
    expiry = lot.expiry.isoformat() if lot and lot.expiry else None
    match form:
        case Form(Task.TEST) if form.assay and lot:
            return RunTest(
                form.assay, operator, form.subject, lot.code, expiry, form.flow_l_min, form.volume_l
            )
        case Form(Task.CONTROL) if form.assay:
            return RunControl(form.assay, operator)
        case Form(Task.CALIBRATION) if form.assay:
            return Calibrate(form.assay, operator, supervisor=supervisor)
        case Form(Task.OVERRIDE) if form.assay:
            return OverrideLock(form.assay, operator, form.reason, supervisor)
        case Form() if form.record:
            return AmendRecord(
                record=form.record.id,
                operator=operator,
                reason=form.reason,
                subject=form.subject or None,
                lot=lot.code if lot else None,
                void=form.task is Task.WITHDRAW or None,
            )
        case Form(Task.PRUNE):
            return Prune(operator)
        case Form(Task.EXPORT):
            return ExportToStick(operator, form.supervisor)
        case Form(Task.INSTALL):
            return InstallFromStick(operator, form.supervisor)
        case Form(Task.SET_CLOCK):
            return ConfirmClock(operator, accept=True)
    raise AssertionError(f"{form} is not complete")


def form_of(job: Job) -> Form:
    """As much of a client's job as the display shows."""
    task = _CLIENT_TASKS.get(type(job), Task.REBUILD if isinstance(job, RebuildStore) else Task.OVERRIDE)
    return Form(task, subject=job.subject if isinstance(job, RunTest) else "")


def _ask_for_field(state: State, form: Form, facts: Facts) -> State:
    entered = {
        Step.ASSAY: form.assay,
        Step.SUBJECT: form.subject,
        Step.LOT: form.lot,
        Step.REASON: form.reason,
        Step.SUPERVISOR: form.supervisor,
    }
    missing = next((step for step in _FIELDS.get(form.task, ()) if not entered[step]), Step.CONFIRM)
    return obstacle(state, form, facts) or _in_place_of(missing, state).go(missing, form)


def _in_place_of(step: Step, state: State) -> State:
    """What came before an earlier visit to the step, so that Back never brings back what was replaced."""
    earlier = state.earlier(step)
    return (earlier.before or State()) if earlier else state
