"""Every screen, by name. `python -m tests.device.gallery FOLDER` draws them all, and the pictures of the guide."""

import math
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

from PIL import Image

from device.codes import ALL_CODES, describe
from device.languages import languages, use_language
from device.quality.messages import MESSAGES
from device.scans import Code, CodeKind
from device.screens.draw import render
from device.screens.wording import starting_view, stopped_view, view_of
from device.store.lots import Lot
from device.workflow.facts import Notice
from device.workflow.menus import Reason
from device.workflow.spelling import LETTERS
from device.workflow.state import Form, NextSpot, Progressed, State, Step, Task
from hw.faults import FAULTS
from models.records.codes import INVALID, REFER
from models.records.details import ModelActivated, Pruned, Rebuild
from models.records.identity import code_key
from tests.device.stored import quality_run, stored_record
from tests.device.workflow.desk import Desk

DISPLAYS = [((240, 240), "RGB"), ((128, 64), "1")]
LONG_CODE = "BRP-2027-0044-VISIT1"
FORM = Form(Task.TEST, "N07", assay="spectrum", subject="P-142", lot=Lot("C2291", date(2031, 5, 31)))
FILTER = replace(FORM, assay="filter")
GUIDE = {
    "test": ["home", "subject", "confirm", "prepare", "running", "positive"],
    "breath": ["prepare filter", "ready", "inhale", "blow", "flow_set", "load"],
    "questions": ["new_operator", "wrong_kind", "which_kind", "expired", "scan refused", "change"],
    "buttons": ["operator", "spell", "spell 39", "spell 13", "spell 5", "year"],
    "controls": [
        "home locked",
        "control due",
        "confirm CONTROL",
        "run far_signal",
        "supervisor",
        "confirm OVERRIDE",
    ],
    "corrections": ["history", "from history", "correct", "reason", "confirm CORRECT_SUBJECT", "void"],
}


def record(**changes):
    entered = {"operator": "N07", "lot": "C2291", "expiry": "2031-05-31", "clock_trusted": True}
    return stored_record(**{"subject": "P-142", **entered, **changes})


def states():
    code = Code("C2291", None, frozenset(CodeKind), frozenset([CodeKind.PACK]))
    asking, history = State(Step.SUBJECT, FORM), State(Step.HISTORY)
    special = {
        Step.NEW_OPERATOR: {"shown": Code("N07")},
        Step.WHICH_KIND: {"shown": replace(code, known=frozenset())},
        Step.WRONG_KIND: {"shown": code},
        Step.CORRECT: {"shown": record()},
        Step.OUTCOME: {"shown": record(), "before": None},
        Step.REPORT: {"shown": Rebuild(by="", kept_in="", saved=1200, missing=3), "form": Form(Task.REBUILD)},
        Step.NOTICE: {"shown": Notice("synced")},
        Step.MOVE_CHIP: {"shown": NextSpot(2, 5)},
        Step.SUPERVISOR: {"form": Form(Task.OVERRIDE)},
        Step.MONTH: {"text": "2031"},
        Step.SPELL: {"before": State(Step.OPERATOR)},
        Step.REASON: {"form": Form(Task.WITHDRAW)},
        Step.EXPIRED: {"form": replace(FORM, lot=Lot("C1040", date(2029, 11, 30)))},
        Step.RUNNING: {"progress": Progressed(0.4)},
        Step.BLOW: {"progress": Progressed(0.4, 29)},
    }
    for step in Step:
        yield step.name.lower(), replace(State(step, FORM, asking), **special.get(step, {}))
    for flow, done in ((0, 0), (12, 0.2), (55, 0.5), (30, 1)):
        yield f"blow {flow}", State(Step.BLOW, FILTER, progress=Progressed(done, flow))
    for letters in (LETTERS, LETTERS[:13], LETTERS[:5], LETTERS[13:26], "MW"):
        name = f"spell {len(letters)}" + letters[0].strip("0")
        yield name, State(Step.SPELL, FORM, State(Step.OPERATOR), text="N", letters=letters)
    yield "spelt", State(Step.SPELL, FORM, asking, text=LONG_CODE)
    for kind, step in zip(CodeKind, (Step.SUBJECT, Step.LOT, Step.SUBJECT), strict=True):
        yield f"taken {kind.name}", State(step, replace(FORM, subject=LONG_CODE), taken=kind)
    yield "supervisor for a lot", State(Step.SUPERVISOR, FORM)
    yield "confirm approved", State(Step.CONFIRM, Form(Task.EXPORT, "N07", "N01"))
    yield "prepare filter", State(Step.PREPARE, FILTER)
    yield "scan refused", State(Step.RUNNING, FORM, progress=Progressed(0.7), refused_scan=True)
    yield "cancelling", State(Step.RUNNING, Form(Task.CONTROL), cancelling=True)
    yield "working", State(Step.RUNNING, Form(Task.EXPORT))
    yield "reason to override", State(Step.REASON, Form(Task.OVERRIDE))
    yield "confirm long", State(Step.CONFIRM, replace(FORM, subject=LONG_CODE, lot=Lot(LONG_CODE, None)))
    yield "confirm blank", State(Step.CONFIRM, replace(FILTER, task=Task.CALIBRATION))
    for task in Task:
        if task not in (Task.SIGN_IN, Task.REBUILD):
            reason = Reason.NO_MATERIAL if task is Task.OVERRIDE else Reason.WRONG_CODE
            corrected = record(subject="P-124") if task.name.startswith(("CORRECT", "WITHDRAW")) else None
            yield (
                f"confirm {task.name}",
                State(Step.CONFIRM, replace(FORM, task=task, reason=reason.value, record=corrected)),
            )
    outcomes = {
        "positive": {"finding": "positive", "chance_of_disease": 0.16, "prevalence": 0.01},
        "negative": {"finding": "negative", "label": None, "subject": LONG_CODE},
        "reviewed": {"outcome": "refer", "code": "uncertain", "label": None, "decision": "benign"},
        "in doubt": {"finding": "negative", "in_doubt": True},
        "void": {"finding": "positive", "void": True},
    }
    for name, changes in outcomes.items():
        yield name, State(Step.OUTCOME, shown=record(**changes))
    yield "from history", State(Step.OUTCOME, before=history, shown=record(finding="negative", label=None))
    reports = {
        "freed": (Task.PRUNE, Pruned(operator="N07", samples=900, freed_mb=2100.4)),
        "none freed": (Task.PRUNE, Pruned(operator="N07", samples=0, freed_mb=0)),
        "installed": (
            Task.INSTALL,
            ModelActivated(model="0123456789", assay="filter", simulated=True, source=""),
        ),
    }
    for name, (task, result) in reports.items():
        yield name, State(Step.REPORT, Form(task), shown=result)
    for cause in MESSAGES:
        yield f"run {cause}", State(Step.REPORT, Form(Task.CALIBRATION), asking, shown=quality_run(cause))
    for code in ALL_CODES:
        outcome = "invalid" if code in INVALID else "refer" if code in REFER else "fault"
        shown = record(outcome=outcome, code=code, label=None, explanation=None, message=describe(code))
        if code not in INVALID | REFER | FAULTS:
            shown = Notice(code, "spectrum" if code.startswith("control") else None)
        yield f"code {code}", State(Step.OUTCOME, before=None if outcome == "refer" else asking, shown=shown)


def views():
    desk = Desk(operator="N07", operators=("N07", "N12"))
    desk.history = [record(subject=code) for code in ("P-142", LONG_CODE, "BRP-2027-0054-VISIT1")]
    found = {name: view_of(state, desk.facts) for name, state in states()}
    desk.lots["spectrum", "C2291"], desk.withheld = FORM.lot, {code_key("C2291")}
    found["confirm withheld"] = view_of(State(Step.CONFIRM, FORM), desk.facts)
    found["status withheld"] = view_of(State(Step.STATUS), desk.facts)
    found["drift alarm"] = view_of(State(Step.NOTICE, shown=Notice("drift", "spectrum")), desk.facts)
    desk.locks = {"filter": "not_calibrated", "spectrum": "control_due"}
    found["control due"] = view_of(State(Step.NOTICE, shown=Notice("control_due", "spectrum")), desk.facts)
    found["home locked"] = view_of(State(), replace(desk.facts, enrolled=True))
    found["assay locked"] = view_of(State(Step.ASSAY), desk.facts)
    found["home syncing"] = view_of(State(), replace(desk.facts, syncing=True, operator=""))
    found["starting"] = starting_view(True)
    found |= {f"stopped {updating}": stopped_view(True, updating=updating) for updating in (False, True)}
    trace = tuple(math.exp(-((at % 70 - 30) ** 2) / 30) - at / 300 for at in range(220))
    return found | {"positive": replace(found["positive"], trace=trace)}


def sheet(shown, size, mode, columns):
    zoom = 2 if mode == "1" else 1
    width, height = size[0] * zoom + 8, size[1] * zoom + 8
    image = Image.new("RGB", (columns * width, math.ceil(len(shown) / columns) * height), "grey")
    for at, view in enumerate(shown):
        screen = render(view, size, mode).resize((width - 8, height - 8))
        image.paste(screen, (at % columns * width + 4, at // columns * height + 4))
    return image


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, screens in GUIDE.items():
        picture = sheet([views()[screen] for screen in screens], *DISPLAYS[0], columns=3)
        picture.quantize(64).save(folder / f"screens-{name}.png", optimize=True)
    for language in languages():
        use_language(language)
        every = list(views().values())
        for (size, mode), count in zip(DISPLAYS, (56, 98), strict=True):
            for first in range(0, len(every), count):
                sheet(every[first : first + count], size, mode, count // 7 if mode == "RGB" else 7).save(
                    folder / f"{language}-{size[0]}-{first // count}.png"
                )
