"""The screens that tell what came of something: a test, another job, or the device's own checks."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from device.codes import says_more
from device.languages import _, later
from device.quality.messages import MESSAGES, SUMMARIES
from device.replies import StickExport
from device.requests import JobResult
from device.screens.lettering import can_draw
from device.screens.names import HARMLESS, NAMES, assay_name, code_words, local_time, lot_lines, outcome_word
from device.screens.view import Keys, View
from device.store.lots import Lot
from device.workflow.facts import Facts, Notice
from device.workflow.machine import REMEDIES, can_correct, needs_supervisor
from device.workflow.state import State, Step, Task
from models.records.codes import FINDINGS
from models.records.details import ModelActivated, Pruned, Rebuild
from models.records.explanation import Explanation
from models.records.quality import Calibration, QualityRun
from models.records.stored import CurrentRecord

LONG_LABEL = 24  # longer ones may be cut short on the small display
_REMEDY_KEYS = {
    Task.CALIBRATION: later("Calib."),
    Task.CONTROL: later("Control"),
    Task.OVERRIDE: later("Unlock"),
    Task.PRUNE: later("Free"),
    Task.SET_CLOCK: later("Check"),
}


def outcome_view(record: CurrentRecord, state: State, facts: Facts) -> View:
    headline, *lines = _verdict(record)
    if record.void:
        headline, lines = _("Withdrawn"), [_("It was: {outcome}", outcome=headline)]
    elif record.decision:
        headline, lines = _("Reviewed"), [record.decision, _("The device gave: {outcome}", outcome=headline)]
    elif record.in_doubt:
        lines = [_("Send for expert review."), _("The device gave: {outcome}", outcome=headline)]
        headline = _("In doubt")
    when = local_time(datetime.fromisoformat(record.time), facts, trusted=record.clock_trusted)
    details = [
        _("Subject {code}", code=record.subject),
        _("{assay} test", assay=assay_name(record.assay)),
        when,
        *lot_lines(Lot(record.lot, record.expiry)),
        _("Operator {code}", code=record.operator),
        *_explanation(record.explanation),
    ]
    if record.code:
        details.append(_("Code: {code}", code=record.code))
    if record.code and record.outcome == "fault" and says_more(record.code, record.message):
        details.append(record.message)
    back = _("Retake") if record.outcome == "invalid" else _("Retry")
    if not state.before or state.before.step is Step.HISTORY:
        back = _("Back") if state.before else ""
    keys = Keys(back, "", _("Correct") if can_correct(state) else _("Done"))
    title = _("Corrected") if state.form.record and not record.void else outcome_word(record)
    tone = (
        "plain" if record.void or record.code in HARMLESS else "refer" if record.in_doubt else record.outcome
    )
    return View(title, keys, headline, tuple(lines), tuple(details), code=record.subject, tone=tone)


def report_view(result: JobResult, state: State) -> View:
    title, done = _(NAMES[state.form.task]), Keys(select=_("Done"))
    match result:
        case QualityRun():
            keys = Keys(
                _("Back") if state.before else "", "", _("Approve") if needs_supervisor(state) else _("Done")
            )
            tone = "plain" if result.passed else "fault"
            first = (_("Now run a control."),) if isinstance(result, Calibration) and result.passed else ()
            return View(
                assay_name(result.assay), keys, _(result.title), (*first, *_finding(result)), tone=tone
            )
        case Rebuild():
            counts = _("Entries saved: {saved}. Lost: {lost}.", saved=result.saved, lost=result.missing)
            return View(title, done, _("Rebuilt"), (counts, _("Tell the technician.")))
        case Pruned() if result.samples:
            return View(
                title, done, _("{size} MB freed", size=round(result.freed_mb)), (_("Every record is kept."),)
            )
        case Pruned():
            return View(title, done, _("Nothing to remove"), (_("Sync or export the samples first."),))
        case StickExport():
            lines = (
                _("Samples: {count}", count=result.samples),
                _("The stick is not encrypted. Keep it safe."),
            )
            lost = (_("Unreadable: {count}", count=result.unreadable),) if result.unreadable else ()
            return View(title, done, _("Exported"), (*lost, *lines))
        case ModelActivated():
            return View(
                title, done, _("Model installed"), (f"{assay_name(result.assay)}: {result.model[:8]}",)
            )
    return View(title, done, _("Saved"))


def notice_view(notice: Notice, facts: Facts) -> View:
    if notice.code == "synced":  # the next stick may be in by now
        if facts.syncing:
            return View(_("Sync"), Keys(select=_("OK")), lines=(_("Syncing: leave the stick in."),))
        return View(_("Sync"), Keys(select=_("OK")), _("Sync finished"), (_("A stick can now be removed."),))
    headline, next_step = code_words(notice.code)
    lines = [next_step]
    if notice.code == "drift":  # its next step is that of one referred test
        lines = [_("Tests are referred. Tell the supervisor."), _("History marks the results in doubt.")]
    if notice.assay and notice.assay in facts.assays and REMEDIES.get(notice.code) is Task.CONTROL:
        control = facts.assays[notice.assay].control
        lines[:0] = _finding(control.run) if control.run else ()
        lines.append("" if control.run else _message(SUMMARIES[control.cause], control.figures))
    details = tuple(filter(None, (notice.detail, _("Code: {code}", code=notice.code))))
    keys = Keys(_("Back"), "", _(_REMEDY_KEYS[REMEDIES[notice.code]]) if notice.code in REMEDIES else _("OK"))
    tone = "plain" if notice.code in HARMLESS else "fault"
    return View(
        assay_name(notice.assay) or _("Attention"),
        keys,
        headline,
        tuple(filter(None, lines)),
        details,
        tone=tone,
    )


def status_view(facts: Facts) -> View:
    lines = []
    for name, assay in facts.assays.items():
        model = _("model {id}", id=assay.model[:8]) if assay.model else _("no model")
        lines += [
            f"{assay_name(name)}: {model}",
            _message(SUMMARIES[assay.control.cause], assay.control.figures),
        ]
        withheld = (lot.code for lot in assay.lots if facts.is_withheld(name, lot))
        lines += [_("Lot {code} gets no results.", code=code) for code in withheld]
    lines += [
        _("Unsent: {count}", count=facts.unsent)
        if facts.enrolled
        else _("No fleet. Stored: {count}", count=facts.unsent),
        _("Free: {size} MB", size=facts.free_mb),
        local_time(facts.now.utc, facts, trusted=facts.now.trusted),
        _("Language: English"),
    ]
    return View(_("Status"), Keys(_("Back"), "", _("OK")), lines=tuple(lines))


def class_name(label: str, classes: list[str]) -> str:
    """Its place among the model's classes tells a label apart when the display cannot show it whole."""
    number = classes.index(label) + 1
    if not can_draw(label):
        return _("Class {number}", number=number)
    return f"{number}: {label}" if len(label) > LONG_LABEL else label


def _verdict(record: CurrentRecord) -> Iterator[str]:
    """The headline, then the next step, then the rest."""
    label = class_name(record.label, list(record.probabilities or [record.label])) if record.label else ""
    if record.code:
        yield from filter(None, code_words(record.code))
        return
    yield from (
        map(_, FINDINGS[record.finding]) if record.finding else (label, _("Follow the study protocol."))
    )
    yield _("Research use only.")
    if record.chance_of_disease is not None and record.prevalence:
        chance, prevalence = _percent(record.chance_of_disease), f"{100 * record.prevalence:.3g}%"
        yield _(
            "Chance of disease: {chance}, where {prevalence} have it.", chance=chance, prevalence=prevalence
        )
    if record.label and (record.finding or label != record.label):
        yield _("Class: {label}", label=record.label if can_draw(record.label) else label)


def _percent(chance: float) -> str:
    return (
        "<0.1%" if chance < 0.001 else ">99%" if chance > 0.99 else f"{chance:.{1 if chance < 0.1 else 0}%}"
    )


def _explanation(explanation: Explanation | None) -> Iterator[str]:
    if explanation and explanation.bands:
        bands = (f"{band.shift_cm1}{'↑' if band.intensity == 'high' else '↓'}" for band in explanation.bands)
        yield _("Bands (cm⁻¹): {bands}", bands=" ".join(bands))
    elif explanation and (region := explanation.region):
        change = f" ({region.ratio - 1:+.0%})" if region.ratio else ""
        yield _("Most changed: row {row}, column {column}", row=region.row, column=region.column) + change


def _finding(run: QualityRun) -> tuple[str, ...]:
    if run.cause in MESSAGES:
        return (_message(MESSAGES[run.cause], run.figures),)
    # A run that release 0.2.0 stored has no cause, only its English message.
    return (". ".join(code_words(run.cause)) if run.cause else run.message,)


def _message(template: str, figures: Mapping[str, float | str]) -> str:
    words = {name: _(value) for name, value in figures.items() if isinstance(value, str)}
    return _(template, **{**figures, **words})
