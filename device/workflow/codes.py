"""What a scanned or spelt code does. It is taken, questioned or refused, and the display always shows which."""

from dataclasses import replace

from device.scans import Code, CodeKind
from device.store.lots import Lot
from device.workflow.facts import Facts, Notice
from device.workflow.forms import ask_next, new_form
from device.workflow.state import Form, SignIn, State, Step, Task
from models.records.identity import code_key

ASKS_FOR = {
    Step.OPERATOR: CodeKind.BADGE,
    Step.SUPERVISOR: CodeKind.BADGE,
    Step.SUBJECT: CodeKind.SUBJECT,
    Step.LOT: CodeKind.PACK,
}
_STARTS_A_TEST = (Step.HOME, Step.OUTCOME, Step.REPORT, Step.NOTICE, Step.HISTORY, Step.STATUS)
_TAKES_ANY_KIND = (Step.ASSAY, Step.YEAR, Step.MONTH, Step.CONFIRM, Step.CHANGE, Step.PREPARE)
# These stand in front of the screen that a scan is meant for.
_PASSES_ON = (Step.SPELL, Step.NOTICE, Step.WRONG_KIND, Step.EXPIRED)


def take_scan(state: State, text: str, facts: Facts) -> State | None:
    """None where no code can be taken."""
    if state.step in _PASSES_ON and state.before:
        return take_scan(state.before, text, facts)
    if state.step in ASKS_FOR:
        return offer(state, text, facts, scanned=True)
    if state.step in _STARTS_A_TEST:
        state = State(form=new_form(Task.TEST, facts))
    elif not (state.step in _TAKES_ANY_KIND and state.form.task is Task.TEST):
        return None
    code = _identify(text, state.form, facts)
    kinds = likely_kinds(code)
    if not kinds or _may_be_a_name(code):
        return state.show(Step.NOTICE, Notice(code.problem))
    if state.step is Step.HOME and facts.operator and not code.known and CodeKind.SUBJECT in kinds:
        kinds = [CodeKind.SUBJECT]
    return take(state, code, kinds[0], facts) if len(kinds) == 1 else state.show(Step.WHICH_KIND, code)


def offer(state: State, text: str, facts: Facts, *, scanned: bool = False) -> State:
    """For a step that asks for one kind of code."""
    code, kind = _identify(text, state.form, facts), ASKS_FOR[state.step]
    if code.known and kind not in code.known:
        return state.show(Step.WRONG_KIND, code)
    if kind not in code.allowed or (kind is CodeKind.PACK and _may_be_a_name(code)):
        return state.show(Step.NOTICE, Notice(code.problem))
    if scanned and state.step is Step.OPERATOR and not code.known:  # the badge may have been skipped
        return state.show(Step.NEW_OPERATOR, code)
    return take(state, code, kind, facts)


def take(state: State, code: Code, kind: CodeKind, facts: Facts) -> State:
    form = state.form
    if kind is CodeKind.SUBJECT:
        following = ask_next(state, replace(form, subject=code.text), facts)
    elif kind is CodeKind.PACK:
        assay = None if _is_for_another_assay(code, state, facts) else form.assay
        lot = Lot(code.text, code.expiry)
        following = ask_next(
            state, replace(form, assay=assay, lot=lot, has_new_expiry=bool(code.expiry)), facts
        )
    elif state.step is not Step.SUPERVISOR:
        following = sign_in(state, code.text, facts)
    elif problem := facts.approval_problem(code, form.operator):
        return state.show(Step.NOTICE, Notice(problem))
    else:
        return ask_next(state, replace(form, supervisor=code.text), facts)
    return replace(following, taken=kind)


def sign_in(state: State, operator: str, facts: Facts) -> State:
    signed_in = replace(facts, operator=operator)
    following = State() if state.step is Step.HOME else ask_next(state, state.form, signed_in)
    return following.ask_for(SignIn(operator))


def likely_kinds(code: Code) -> list[CodeKind]:
    kinds = (code.known & code.allowed) or code.allowed
    return [kind for kind in (CodeKind.SUBJECT, CodeKind.PACK, CodeKind.BADGE) if kind in kinds]


def _is_for_another_assay(pack: Code, state: State, facts: Facts) -> bool:
    """Whether the pack contradicts an assay that the device offered, and that nobody chose."""
    if state.form.task is not Task.TEST or state.earlier(Step.ASSAY):
        return False
    assays = [assay for assay in facts.assays if facts.find_lot(assay, pack.text)]
    return bool(assays) and state.form.assay not in assays


def _may_be_a_name(code: Code) -> bool:
    """As on a wristband. It is taken only where a badge is asked for."""
    return code.problem == "bad_code" and not code.known


def _identify(text: str, form: Form, facts: Facts) -> Code:
    """What this form already holds counts for more than the store, since a scanner often reads a code twice."""
    code = facts.identify(text)
    held = {
        CodeKind.BADGE: form.operator,
        CodeKind.SUBJECT: form.subject,
        CodeKind.PACK: form.lot.code if form.lot else "",
    }
    same = frozenset(kind for kind, other in held.items() if other and code_key(other) == code_key(code.text))
    if badge := same & code.allowed & {CodeKind.BADGE}:  # the operator is neither the subject nor the pack
        return replace(code, known=badge, allowed=badge)
    return replace(code, known=(same & code.allowed) or code.known)
