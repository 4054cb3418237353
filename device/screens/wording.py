"""The screen for each state of the workflow."""

from dataclasses import replace

from device.languages import _, later
from device.scans import Code, CodeKind
from device.screens.lettering import can_draw
from device.screens.names import NAMES, assay_name, code_words, flow, local_time, lot_lines, name_of
from device.screens.outcomes import notice_view, outcome_view, report_view, status_view
from device.screens.view import Gauge, Keys, View
from device.workflow.codes import ASKS_FOR
from device.workflow.facts import Facts, Notice
from device.workflow.machine import can_overrule
from device.workflow.menus import menu
from device.workflow.spelling import thirds
from device.workflow.state import MEASURING, Form, NextSpot, State, Step, Task
from models.assays.table import ASSAYS
from models.records.stored import CurrentRecord

PRODUCT = "Breathprint"
_SPELT_SHOWN = 14  # letters
_HEADLINE_LETTERS = 12  # a longer code might not fit whole in a headline
# step: (title, prompt)
_MENUS = {
    Step.SERVICE: (later("Controls and service"), ""),
    Step.HISTORY: (later("History"), ""),
    Step.CORRECT: (later("Correct"), ""),
    Step.OPERATOR: (later("Operator"), later("Scan your badge, or:")),
    Step.SUPERVISOR: (later("Supervisor"), later("A supervisor must approve. Scan their badge, or:")),
    Step.ASSAY: (later("Assay"), ""),
    Step.SUBJECT: (later("Subject"), later("Scan the code, or:")),
    Step.LOT: (later("Lot"), later("Scan the pack, or:")),
    Step.YEAR: (later("Expiry year"), ""),
    Step.MONTH: (later("Expiry month"), ""),
    Step.REASON: (later("Reason"), ""),
    Step.CHANGE: (later("Change"), ""),
    Step.WHICH_KIND: (later("What is this code?"), ""),
    Step.FLOW_SET: ("", later("The meter showed:")),
    Step.FLOW_ABOVE: ("", later("The meter showed:")),
    Step.FLOW_BELOW: ("", later("The meter showed:")),
    Step.DAMAGED: (later("Store damaged"), later("No test can run. The old file will be kept.")),
}
_LOOKS_LIKE = {
    CodeKind.BADGE: later("That is a badge"),
    CodeKind.SUBJECT: later("That is a subject"),
    CodeKind.PACK: later("That is a pack"),
}
_SCAN_INSTEAD = {
    CodeKind.BADGE: later("Scan the badge."),
    CodeKind.SUBJECT: later("Scan the subject's code."),
    CodeKind.PACK: later("Scan the pack."),
}
_QUESTIONS = {
    Task.PRUNE: later("Remove the samples that were sent or exported?"),
    Task.EXPORT: later("Put a stick in. The copy will not be encrypted."),
    Task.INSTALL: later("Put in the stick with the model. It replaces the one in use."),
}


def view_of(state: State, facts: Facts) -> View:
    return replace(
        _view(state, facts),
        cursor=state.cursor,
        warning=_("Scan not taken") if state.refused_scan else "",
        # A stored record carries its own mark, whatever the device is doing now.
        simulated=facts.simulated or getattr(state.shown, "simulated", False),
    )


def starting_view(simulated: bool) -> View:
    return View(PRODUCT, headline=_("Starting"), lines=(_("Research use only."),), simulated=simulated)


def stopped_view(simulated: bool, *, updating: bool) -> View:
    if updating:
        return View(PRODUCT, headline=_("Updating"), lines=(_("Keep the power on."),), simulated=simulated)
    return View(PRODUCT, headline=_("Stopped"), lines=(_("No test can run."),), simulated=simulated)


def _view(state: State, facts: Facts) -> View:
    if state.step is Step.HOME or state.step in _MENUS:
        return _menu(state, facts)
    lines: tuple[str, ...]
    match state.shown:
        case CurrentRecord():
            return outcome_view(state.shown, state, facts)
        case Notice():
            return notice_view(state.shown, facts)
        case Code():
            return _question(state.shown, state)
        case NextSpot(number, total):
            lines = (_("The laser is off. Close the lid again."),)
            title = _("Spot {number} of {total}", number=number, total=total)
            return View(title, Keys(_("Cancel"), "", _("Start")), _("Move the chip"), lines)
        case result if result:
            return report_view(result, state)
    match state.step:
        case Step.STATUS:
            return status_view(facts)
        case Step.SPELL:
            return _spelling(state)
        case Step.CONFIRM:
            return replace(_confirmation(state.form, facts), must_read=True)
        case Step.EXPIRED if lot := state.form.lot:
            headline, next_step = code_words("lot_expired")
            keys, lines = Keys(_("Back"), _("Correct"), _("OK")), (lot_lines(lot)[1], next_step)
            return View(_("Lot"), keys, headline, lines, code=lot.code, tone="fault")
        case Step.RUNNING if state.form.task not in MEASURING:
            return View(PRODUCT, headline=_("Working"), lines=(_("Keep the power on."),))
        case Step.CONFIRM_OFF:
            return View(
                PRODUCT, Keys(_("No"), "", _("Yes")), _("Switch off?"), (_("All results are saved."),)
            )
        case Step.OFF:
            return View(
                PRODUCT, headline=_("Switching off"), lines=(_("Unplug when the green light stays off."),)
            )
    return replace(_sampling(state, facts), code=state.form.subject)


def _menu(state: State, facts: Facts) -> View:
    form, items = state.form, tuple(name_of(entry.item, state, facts) for entry in menu(state, facts))
    keys = Keys(
        "" if state.step in (Step.HOME, Step.DAMAGED) else _("Back"), _("Next") if items[1:] else "", _("OK")
    )
    lines: tuple[str, ...]
    if state.step is Step.HOME:
        lines = (_("Syncing: leave the stick in."),) if facts.syncing else ()
        return View(
            PRODUCT, keys, lines=lines, items=items, note=_("Research use only."), code=facts.operator
        )
    title, prompt = map(_, _MENUS[state.step])
    code = "" if title else form.subject
    if isinstance(state.shown, Code):
        prompt = state.shown.text
    elif isinstance(state.shown, CurrentRecord):
        code = state.shown.subject
    elif state.step in (Step.YEAR, Step.MONTH) and form.lot:
        prompt = lot_lines(form.lot)[0]
    elif state.step is Step.SUPERVISOR and form.lot:
        prompt = _("Lot {code} had expired. Scan a supervisor's badge, or:", code=form.lot.code)
    tone = "fault" if state.step is Step.DAMAGED else "plain"
    lines = (_last_taken(state), prompt or ("" if items else _("Nothing yet.")))
    return View(
        title, keys, lines=tuple(filter(None, dict.fromkeys(lines))), items=items, code=code, tone=tone
    )


def _last_taken(state: State) -> str:
    form = state.form
    match state.taken:
        case CodeKind.BADGE:
            return _("Operator {code}", code=form.operator)
        case CodeKind.SUBJECT:
            return _("Subject {code}", code=form.subject)
        case CodeKind.PACK if form.lot and state.step is not Step.SUPERVISOR:
            return lot_lines(form.lot)[0]
    return ""


def _question(code: Code, state: State) -> View:
    assert state.before
    if state.step is Step.NEW_OPERATOR:
        return View(_("New operator"), Keys(_("No"), "", _("Yes")), _("Is this your badge?"), (code.text,))
    looks_like = next(words for kind, words in _LOOKS_LIKE.items() if kind in code.known)
    keys = Keys(_("Back"), _("Use it") if can_overrule(state) else "", _("OK"))
    instead = _(_SCAN_INSTEAD[ASKS_FOR[state.before.step]])
    return View(_("Not taken"), keys, _(looks_like), (instead,), code=code.text, tone="fault")


def _spelling(state: State) -> View:
    assert state.before
    title = _(NAMES[state.before.step])
    spelt = f"{'…' if state.text[_SPELT_SHOWN:] else ''}{state.text[-_SPELT_SHOWN:]}_"
    if state.letters:
        return View(
            title,
            Keys(*map(_letters, thirds(state.letters))),
            spelt,
            (_("Which button has the letter or digit?"),),
        )
    keys = Keys(_("Delete"), _("Add"), _("Done")) if state.text else Keys(_("Back"), _("Add"))
    return View(title, keys, spelt, (_("Add the code letter by letter."),))


def _letters(letters: str) -> str:
    if len(letters) > 5:
        return f"{letters[0]}–{letters[-1]}" if letters.isalpha() else f"0–9 {letters[10:]}"
    return " ".join(letters) if len(letters) < 4 else letters


def _confirmation(form: Form, facts: Facts) -> View:
    title, keys, assay = _(NAMES[form.task]), Keys(_("Back"), "", _("Confirm")), assay_name(form.assay)
    note = _("Operator {code}", code=form.operator)
    subject = _("Subject {code}", code=form.record.subject if form.record else form.subject)
    lines: tuple[str, ...]
    match form:
        case Form(Task.TEST) if form.lot:
            title, keys = _("{assay} test", assay=assay), keys._replace(next=_("Change"))
            lines = lot_lines(form.lot)
            if facts.is_withheld(form.assay, form.lot):
                lines += (_("! This lot gets no results, only referrals."),)
            if len(form.subject) <= _HEADLINE_LETTERS and can_draw(form.subject):
                return View(title, keys, subject, lines, note=note)
            lines = (subject, *lines)
        case Form(Task.CONTROL | Task.CALIBRATION) if form.assay:
            keys = keys._replace(select=_("Start"))
            lines = (
                assay,
                _("Put the {substance} standard in the holder. Close the lid.", substance=_(facts.standard)),
            )
            if ASSAYS[form.assay].needs_flow:
                lines = (assay, _("Put a new, blank filter in the holder. Close the lid."))
        case Form(Task.OVERRIDE):
            lines = (assay, _(form.reason), _("This is logged."))
        case Form(Task.CORRECT_SUBJECT):
            lines = (subject, _("becomes {code}", code=form.subject), _(form.reason))
        case Form(Task.CORRECT_LOT) if form.record and form.lot:
            was, (_lot, expiry) = _("Lot {code}", code=form.record.lot), lot_lines(form.lot)
            lines = (subject, was, _("becomes {code}", code=form.lot.code), expiry, _(form.reason))
        case Form(Task.WITHDRAW):
            lines = (subject, _(form.reason), _("The record is kept, marked as withdrawn."))
        case Form(Task.SET_CLOCK):
            keys = Keys(_("Back"), _("No"), _("Yes"))
            lines = (
                _("Is this about the right date?"),
                local_time(facts.offered_time or facts.now.utc, facts),
            )
        case _:
            lines = (_(_QUESTIONS[form.task]),)
    if form.supervisor:  # their code is not shown, since whoever knows it can approve
        lines += (_("A supervisor approved."),)
    return View(title, keys, lines=lines, note=note)


def _sampling(state: State, facts: Facts) -> View:
    """These have the subject's code for a title."""
    back, start, set_flow = _("Back"), _("Start"), flow(facts.set_flow_l_min)
    lines: tuple[str, ...]
    stop = Keys() if state.cancelling else Keys(_("Stop"))
    match state.step:
        case Step.PREPARE if state.form.assay and ASSAYS[state.form.assay].needs_flow:
            lines = (_("Fit a new mouth filter."), _("Set the flow to {flow}.", flow=set_flow))
            return View("", Keys(back, "", _("Ready")), _("Prepare"), lines)
        case Step.PREPARE:
            return View(
                "",
                Keys(back, "", start),
                _("Load the chip"),
                (_("Put it in the holder."), _("Close the lid.")),
            )
        case Step.READY:
            lines = (_("Close lips around the mouthpiece."), _("Press Start."))
            return View("", Keys(back, "", start), _("Empty the lungs"), lines)
        case Step.INHALE | Step.EXHALE:
            headline = _("Breathe in") if state.step is Step.INHALE else _("Breathe out")
            left = _("{seconds} s at {flow}", seconds=facts.breath_s - state.cursor, flow=set_flow)
            what = _("The aerosol, steadily.") if state.step is Step.INHALE else _("Through the filter.")
            return View("", stop, headline, (what,), note=left, progress=state.cursor / facts.breath_s)
        case Step.BLOW:
            (done, now), (low, high) = state.progress, facts.flow_band_l_min
            headline = (
                _("Blow harder") if now < low else _("Blow more gently") if now > high else _("Keep blowing")
            )
            headline = _("Stop. Relax.") if done >= 1 else headline if done else _("Breathe out")
            lines = (f"{flow(round(now))} ({low:.0f}–{high:.0f})",)
            return View("", stop, headline, lines, gauge=Gauge(round(now), low, high))
        case Step.FLOW:
            return View(
                "",
                Keys(back, _("Enter")),
                _("Stop. Relax."),
                (_("Read the flow meter, then enter its reading."),),
            )
        case Step.DISCARD:
            lines = (_("It must then be repeated with a new filter."),)
            return View("", Keys(_("Discard"), "", _("Keep")), _("Discard the breath?"), lines)
        case Step.LOAD:
            lines = (_("Hold it by its rim."), _("Put it in the holder."), _("Close the lid."))
            return View("", Keys(back, "", start), _("Load the filter"), lines)
    headline, keys = (_("Cancelling"), Keys()) if state.cancelling else (_("Measuring"), Keys(_("Cancel")))
    title = "" if state.form.subject else _(NAMES[state.form.task])
    return View(title, keys, headline, (_("Keep the lid closed."),), progress=state.progress.fraction)
