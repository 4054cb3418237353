"""Every word on the display, but for the codes' own titles and next steps (see device.codes)."""

import calendar
from dataclasses import replace
from typing import Any

from device.codes import ALL_CODES
from device.requests import Calibrate, OverrideLock, RebuildStore, RunControl, RunTest
from device.screens.lettering import can_draw
from device.screens.view import Keys, View
from device.workflow.menus import choices
from device.workflow.state import Choice, Facts, Lot, Notice, State, Step
from models.assays.table import ASSAYS
from models.records.details import Rebuild
from models.records.quality import QualityRun
from models.records.stored import CurrentRecord

SIMULATED, SIMULATED_SHORT = "SIMULATED", "SIM"
MORE = "More"
RESEARCH = "Research use only."
STARTING = View("Breathprint", headline="Starting", lines=("Checking itself.", RESEARCH))
STOPPED = View("Breathprint", headline="Stopped", lines=("No test can run.",))
LONG_LABEL = 24  # longer ones may be cut short on the small display

_ASSAYS = {name: assay.title for name, assay in ASSAYS.items()}
_JOBS = {RunTest: "Test", RunControl: "Control", Calibrate: "Calibration", OverrideLock: "Override"}
_CHOICES = {
    Choice.TEST: "New test",
    Choice.HISTORY: "History",
    Choice.STATUS: "Status",
    Choice.SERVICE: "Controls",
    Choice.SYNC: "Sync now",
    Choice.SWITCH_OFF: "Switch off",
    Choice.SPELL: "Enter by buttons",
    Choice.DONE: "Done",
    Choice.DELETE: "Delete",
    Choice.NO_EXPIRY: "None printed",
    Choice.CONTROL: "Run a control",
    Choice.CALIBRATION: "Calibrate",
    Choice.OVERRIDE: "Override a lock",
    Choice.NO_MATERIAL: "No control material",
    Choice.SUPERVISOR: "Supervisor approved",
    Choice.REBUILD: "Rebuild (keeps old file)",
}
# step: (title, prompt)
_MENUS = {
    Step.HOME: ("Breathprint", RESEARCH),
    Step.OPERATOR: ("Operator", "Scan a badge, or choose:"),
    Step.SUBJECT: ("Subject", "Scan a code, or choose:"),
    Step.ASSAY: ("Assay", ""),
    Step.LOT: ("Lot", "Scan the pack, or choose:"),
    Step.YEAR: ("Expiry year", ""),
    Step.MONTH: ("Expiry month", ""),
    Step.HISTORY: ("History", ""),
    Step.SERVICE: ("Controls", ""),
    Step.REASON: ("Override", "This is logged. Why?"),
    Step.DAMAGED: ("Store damaged", "No test can run."),
}
_BREATH = {
    Step.INHALE: ("Breathe in", "The aerosol, steadily."),
    Step.EXHALE: ("Breathe out", "Through the filter."),
}
_OUTCOMES = {"result": "Result", "refer": "Refer", "invalid": "Invalid", "fault": "Fault"}
_SYNCING = "Syncing: leave a stick in."
_SYNCED = View("Sync", Keys(select="OK"), headline="Sync finished", lines=("A stick can now be removed.",))


def view_of(state: State, facts: Facts) -> View:
    view = _menu(state, facts) if state.step in _MENUS else _page(state, facts)
    # A stored record carries its own mark, whatever the device is doing now.
    return replace(
        view, cursor=state.cursor, simulated=facts.simulated or getattr(state.shown, "simulated", False)
    )


def class_name(label: str, classes: list[str]) -> str:
    """Its place among the model's classes tells a label apart when the display cannot show it whole."""
    number = classes.index(label) + 1
    if not can_draw(label):
        return f"Class {number}"
    return f"{number}: {label}" if len(label) > LONG_LABEL else label


def _menu(state: State, facts: Facts) -> View:
    title, prompt = _MENUS[state.step]
    items = tuple(_item(state, choice, facts) for choice in choices(state, facts))
    if not items:
        return View(title, Keys("Back"), lines=("Nothing yet.",))
    if state.step is Step.HOME and facts.syncing:
        prompt = _SYNCING
    elif state.step is Step.ASSAY and state.form.subject:
        prompt = f"Subject {state.form.subject}"
    keys = Keys("" if state.step in (Step.HOME, Step.DAMAGED) else "Back", "Next" if items[1:] else "", "OK")
    tone = "fault" if state.step is Step.DAMAGED else "plain"
    return View(title, keys, tone, lines=(prompt,) if prompt else (), items=items)


def _item(state: State, choice: Any, facts: Facts) -> str:
    if choice is Choice.NEW_SUBJECT:
        return f"New: {facts.new_subject}"
    if isinstance(choice, Choice):
        return _CHOICES[choice]
    if isinstance(choice, Lot):
        return f"{choice.code} ({choice.expiry:%Y-%m})" if choice.expiry else choice.code
    match state.step:
        case Step.ASSAY if state.form.kind is RunTest:
            assay = facts.assays[choice]
            return _ASSAYS[choice] + (
                " (locked)" if assay.blocked_by else "" if assay.model else " (collect only)"
            )
        case Step.ASSAY:
            return _ASSAYS[choice]
        case Step.MONTH:
            return f"{choice:02d} {calendar.month_name[choice]}"
        case Step.HISTORY:
            return _history_item(choice, facts)
    return str(choice)


def _history_item(record: CurrentRecord, facts: Facts) -> str:
    """No label: a list cannot show one whole, and bystanders can read it."""
    word = "Void" if record.void else "Reviewed" if record.decision else _outcome_word(record)
    mark = f"{SIMULATED_SHORT} " if record.simulated and not facts.simulated else ""
    return f"{mark}{record.subject} {word}"


def _page(state: State, facts: Facts) -> View:
    form, flow = state.form, f"{facts.set_flow_l_min:g} L/min"
    steps: tuple[str, ...]
    match state.shown:
        case CurrentRecord():
            return _outcome(state.shown, state.before)
        case Rebuild(saved=saved, missing=missing):
            steps = (f"{saved} entries saved, {missing} lost.", "Tell the technician.")
            return View("Store", Keys(select="OK"), headline="Rebuilt", lines=steps)
        case QualityRun(passed=passed, title=title, message=message):
            return View(
                _JOBS[form.kind], Keys(select="OK"), "plain" if passed else "fault", title, (message,)
            )
        case Notice("synced"):  # the next stick may be in by now
            return View("Sync", Keys(select="OK"), lines=(_SYNCING,)) if facts.syncing else _SYNCED
        case Notice(code, message):
            title, next_step = ALL_CODES.get(code) or ("Not done", message)
            return View("Attention", Keys(select="OK"), "fault", title, (next_step, f"Code: {code}"))
    match state.step:
        case Step.SPELL:
            return _spelling(state, facts)
        case Step.PREPARE if form.kind is not RunTest:
            instruction = facts.assays[form.assay].instruction
            return View(_JOBS[form.kind], Keys("Back", "", "Start"), lines=(instruction,))
        case Step.PREPARE if ASSAYS[form.assay].needs_flow:
            steps = ("Fit a new mouth filter.", f"Set flow to {flow}.", f"Subject {form.subject}")
            return View("Prepare", Keys("Back", "", "Ready"), lines=steps)
        case Step.PREPARE:
            steps = ("Put the chip in the holder.", "Close the lid.", f"Subject {form.subject}")
            return View("Prepare", Keys("Back", "", "Start"), lines=steps)
        case Step.READY:
            steps = ("Then seal lips on the mouthpiece, and Start.",)
            return View("Breathing", Keys("Back", "", "Start"), headline="Empty lungs", lines=steps)
        case Step.INHALE | Step.EXHALE:
            headline, where = _BREATH[state.step]
            title, done = f"{facts.inhale_s - state.cursor} s at {flow}", state.cursor / facts.inhale_s
            return View(title, Keys("Stop"), headline=headline, lines=(where,), progress=done)
        case Step.FLOW if form.flow_l_min is None:
            steps = ("Read the flow meter, then enter what it showed.",)
            return View("Flow", Keys("Back", "Enter"), headline="Stop. Relax.", lines=steps)
        case Step.FLOW:
            steps = ("Match the meter's reading.",)
            return View("Flow", Keys("−", "+", "OK"), headline=f"{form.flow_l_min:g} L/min", lines=steps)
        case Step.LOAD:
            steps = ("Hold the filter by its rim.", "Seat it in the holder.", "Close the lid.")
            return View("Load filter", Keys("Back", "", "Start"), lines=steps)
        case Step.RUNNING if form.kind is RebuildStore:
            return View("Store", headline="Rebuilding", lines=("Keep the power on.",))
        case Step.RUNNING:
            headline, keys = ("Cancelling", Keys()) if state.cancelling else ("Measuring", Keys("Cancel"))
            title = form.subject or _JOBS[form.kind]
            return View(
                title, keys, headline=headline, lines=("Keep the lid closed.",), progress=state.progress
            )
        case Step.STATUS:
            return View("Status", Keys("Back", "", "OK"), lines=_status(facts))
        case Step.CONFIRM_OFF:
            return View(
                "Power", Keys("No", "", "Yes"), headline="Switch off?", lines=("All results are saved.",)
            )
    return View("Power", headline="Switching off", lines=("Unplug when the green light stays off.",))


def _spelling(state: State, facts: Facts) -> View:
    assert state.before
    wheel = choices(state, facts)
    previous, current, following = (wheel[(state.cursor + step) % len(wheel)] for step in (-1, 0, 1))
    if current is Choice.DONE:
        action = "Done" if state.text else ""
    elif current is Choice.DELETE:
        action = "Delete" if state.text else "Leave"
    else:
        action = f"Add {current}"
    keys = Keys(f"‹ {_CHOICES.get(previous, previous)}", f"{_CHOICES.get(following, following)} ›", action)
    headline = f"{state.text[-24:]}[{current}]" if isinstance(current, str) else f"{state.text[-24:]}_"
    return View(_MENUS[state.before.step][0], keys, headline=headline, lines=("Enter the code.",))


def _outcome(record: CurrentRecord, before: State | None) -> View:
    if (label := record.label) and record.probabilities:
        headline = class_name(label, list(record.probabilities))
        lines = [
            f"Probability {_percent(record.probabilities[label])}",
            RESEARCH,
            "Follow the study protocol.",
        ]
        if headline != label:
            lines.append(f"Label: {label}")
    else:
        headline, next_step = ALL_CODES.get(record.code or "") or (record.code or "", record.message)
        lines = [next_step, f"Code: {record.code}"]
    if record.decision:
        lines.insert(0, f"Reviewer: {record.decision}")
    if record.void:
        headline, lines = "Withdrawn", [f"It was: {headline}"]
    if record.explanation:
        lines.append(record.explanation.summary)
    when = record.time[:16].replace("T", " ")
    lines += [
        f"{_ASSAYS[record.assay]}, subject {record.subject}",
        f"{when} UTC" + ("" if record.clock_trusted else " (clock unsure)"),
    ]
    again = "Retake" if record.outcome == "invalid" else "Retry"
    back = "" if not before else "Back" if before.step is Step.HISTORY else again
    title = f"{_outcome_word(record)} {record.subject}"
    return View(title, Keys(back, "", "Done"), record.outcome, headline, tuple(lines))


def _outcome_word(record: CurrentRecord) -> str:
    return "Saved" if record.code == "collected" else _OUTCOMES[record.outcome]


def _percent(probability: float) -> str:
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def _status(facts: Facts) -> tuple[str, ...]:
    lines = []
    for name, assay in facts.assays.items():
        model = f"model {assay.model[:8]}" if assay.model else "no model"
        lines += [f"{_ASSAYS[name]}: {model}", assay.control]
    return (
        *lines,
        f"Unsent: {facts.unsent}" if facts.enrolled else f"No fleet; {facts.unsent} stored",
        f"Free: {facts.free_mb} MB",
        f"{facts.now.utc:%Y-%m-%d %H:%M} UTC" + ("" if facts.now.trusted else " (clock unsure)"),
    )
