"""What the display calls things: menu entries, codes, lots and times."""

from datetime import date, datetime

from device.codes import ALL_CODES
from device.languages import _, later
from device.scans import CodeKind
from device.store.lots import Lot
from device.workflow.facts import Facts, Notice
from device.workflow.menus import Choice, Item, Reason
from device.workflow.state import State, Step, Task
from models.assays.table import ASSAYS
from models.records.assay import Assay
from models.records.stored import CurrentRecord

NAMES: dict[Item, str] = {
    Task.TEST: later("New test"),
    Task.SIGN_IN: later("Sign in"),
    Task.CONTROL: later("Run a control"),
    Task.CALIBRATION: later("Calibrate"),
    Task.OVERRIDE: later("Override a lock"),
    Task.CORRECT_SUBJECT: later("Correct the subject"),
    Task.CORRECT_LOT: later("Correct the lot"),
    Task.WITHDRAW: later("Withdraw the test"),
    Task.PRUNE: later("Free space"),
    Task.EXPORT: later("Export to a stick"),
    Task.INSTALL: later("Install a model"),
    Task.SET_CLOCK: later("Clock"),
    Task.REBUILD: later("Rebuild the store"),
    Step.HISTORY: later("History"),
    Step.STATUS: later("Status"),
    Step.SERVICE: later("Controls and service"),
    Step.CONFIRM_OFF: later("Switch off"),
    Step.SPELL: later("Enter by buttons"),
    Step.OPERATOR: later("Operator"),
    Step.SUPERVISOR: later("Supervisor"),
    Step.SUBJECT: later("Subject"),
    Step.ASSAY: later("Assay"),
    Step.LOT: later("Lot"),
    Step.YEAR: later("Expiry"),
    Step.FLOW_ABOVE: later("Higher"),
    Step.FLOW_BELOW: later("Lower"),
    Choice.SIGN_OUT: later("Sign out"),
    Choice.NO_EXPIRY: later("None printed"),
    CodeKind.BADGE: later("A badge"),
    CodeKind.SUBJECT: later("A subject"),
    CodeKind.PACK: later("A pack"),
    **{reason: reason.value for reason in Reason},
}
_OUTCOMES = {
    "result": later("Result"),
    "refer": later("Refer"),
    "invalid": later("Invalid"),
    "fault": later("Fault"),
}
# Stored as a referral and as a fault, though nothing is wrong.
HARMLESS = {"collected": later("Saved"), "cancelled": later("Cancelled")}


def name_of(item: Item, state: State, facts: Facts) -> str:
    match item:
        case Choice.NEW_SUBJECT:
            return _("New: {code}", code=facts.new_subject)
        case Choice.SYNC:
            return _("Sync ({count} unsent)", count=facts.unsent) if facts.unsent else _("Sync now")
        case Notice():
            title = code_words(item.code)[0]
            return f"! {assay_name(item.assay)}: {title}" if item.assay else f"! {title}"
        case CurrentRecord():
            return _history_entry(item, facts)
        case Lot():
            return f"{item.code} ({item.expiry:%Y-%m})" if item.expiry else item.code
        case date():
            return f"{item:%Y-%m}"
        case int() | float():
            return flow(item)
        case str() if state.step is Step.ASSAY and state.form.task is Task.TEST:
            return next(_assay_entry(assay, facts) for assay in facts.assays if assay == item)
        case str() if state.step is Step.ASSAY:
            return next(assay_name(assay) for assay in facts.assays if assay == item)
        case str():
            return item
    return _(NAMES[item])


def assay_name(assay: Assay | None) -> str:
    return _(ASSAYS[assay].title) if assay else ""


def code_words(code: str) -> tuple[str, str]:
    """Its title and its next step. A code from a later release has neither."""
    title, next_step = ALL_CODES.get(code) or (later("Not done"), "")
    return _(title), _(next_step)


def outcome_word(record: CurrentRecord) -> str:
    if record.void:
        return _("Withdrawn")
    if record.decision:
        return _("Reviewed")
    if record.in_doubt:
        return _("In doubt")
    return _(HARMLESS.get(record.code or "") or _OUTCOMES[record.outcome])


def lot_lines(lot: Lot) -> tuple[str, str]:
    expiry = _("Expiry {date}", date=lot.expiry) if lot.expiry else _("No expiry printed")
    return _("Lot {code}", code=lot.code), expiry


def flow(flow_l_min: float) -> str:
    return _("{flow} L/min", flow=f"{flow_l_min:g}")


def local_time(moment: datetime, facts: Facts, *, trusted: bool = True) -> str:
    text = f"{moment.astimezone(facts.zone):%Y-%m-%d %H:%M %Z}"
    return text if trusted else _("{time} (clock unsure)", time=text)


def _assay_entry(assay: Assay, facts: Facts) -> str:
    name, known = assay_name(assay), facts.assays[assay]
    if known.lock:
        return _("{assay} (locked)", assay=name)
    return name if known.model else _("{assay} (collect only)", assay=name)


def _history_entry(record: CurrentRecord, facts: Facts) -> str:
    """No finding: bystanders can read a list."""
    mark = f"{_('SIM')} " if record.simulated and not facts.simulated else ""
    when = datetime.fromisoformat(record.time).astimezone(facts.zone)
    return f"{mark}{record.subject} {outcome_word(record)}\n{when:%m-%d %H:%M} {assay_name(record.assay)}"
