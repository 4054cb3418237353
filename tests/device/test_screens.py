"""`python -m tests.device.test_screens FOLDER` draws every screen on both displays, to look at."""

import math
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from device.codes import ALL_CODES
from device.requests import RunTest
from device.screens.draw import Page, render
from device.screens.lettering import can_draw, drawable
from device.screens.wording import STARTING, STOPPED, view_of
from device.workflow.state import Form, Notice, State, Step
from hw.faults import FAULTS
from models.records.codes import INVALID, REFER
from models.records.quality import Control
from tests.device.stored import FACTS, stored_record

DISPLAYS = [((240, 240), "RGB"), ((128, 64), "1")]
LONG_CODE = "SITE04-WARD12-2030-000123456789-VISIT-2"
LONG_LABELS = [
    f"non-small-cell carcinoma of the lung, stage {stage}, untreated, never smoked" for stage in "123"
]
JOB = Form(RunTest, "filter", "OP7", "K7M-29Q-XA4", "L1")
REPORT = Control(
    assay="spectrum",
    simulated=True,
    passed=False,
    title="Control failed",
    message="A band is off.",
    boot=None,
    uptime_s=0,
)


def result(label, classes, **changes):
    record = stored_record(label=label, probabilities=dict.fromkeys(classes, 0.97), **changes)
    return view_of(State(Step.OUTCOME, shown=record), FACTS)


def coded(code):
    outcome = "invalid" if code in INVALID else "refer" if code in REFER else "fault"
    if code not in INVALID | REFER | FAULTS:
        return view_of(State(Step.NOTICE, shown=Notice(code)), FACTS)
    record = stored_record("K7M-29Q-XA4", outcome=outcome, code=code, label=None, explanation=None)
    before = None if outcome == "refer" else State(Step.PREPARE)
    return view_of(State(Step.OUTCOME, before=before, shown=record), FACTS)


def step_view(step, job=JOB, facts=FACTS, **fields):
    shown = {Step.OUTCOME: stored_record(), Step.REPORT: REPORT, Step.NOTICE: Notice("synced")}.get(step)
    return view_of(State(step, job, State(Step.LOT), shown=shown, **fields), facts)


@pytest.mark.parametrize("display", DISPLAYS)
@pytest.mark.parametrize("step", Step)
def test_every_screen_is_marked_when_simulated(step, display):
    view = step_view(step)
    assert can_draw("".join(view.text()) + "".join(view.keys))
    assert render(view, *display).tobytes() != render(replace(view, simulated=False), *display).tobytes()


def test_a_simulated_record_keeps_its_mark_on_a_real_device():
    assert step_view(Step.OUTCOME, facts=replace(FACTS, simulated=False)).simulated


@pytest.mark.parametrize("display", DISPLAYS)
def test_instructions_need_no_second_page(display):
    steps = [
        Step.PREPARE,
        Step.READY,
        Step.INHALE,
        Step.EXHALE,
        Step.FLOW,
        Step.LOAD,
        Step.RUNNING,
        Step.CONFIRM_OFF,
        Step.OFF,
    ]
    views = [*map(step_view, steps), step_view(Step.PREPARE, replace(JOB, assay="spectrum")), STARTING]
    assert [view.text() for view in views if Page(view, *display).pages > 1] == []


@pytest.mark.parametrize("display", DISPLAYS)
def test_every_codes_next_step_is_on_the_first_page(display):
    views = {code: coded(code) for code in ALL_CODES}
    assert [
        code for code, view in views.items() if Page(replace(view, lines=view.lines[:1]), *display).pages > 1
    ] == []


@pytest.mark.parametrize("display", DISPLAYS)
@pytest.mark.parametrize(
    "classes", [["健康", "早期"], ["سليم", "مبكر"], ["स्वस्थ", "रोग"], ["ранний", "поздний"], LONG_LABELS]
)
def test_labels_stay_apart_whatever_their_script_or_length(display, classes):
    headlines = [replace(result(label, classes), lines=()) for label in classes]
    assert len({render(view, *display).tobytes() for view in headlines}) == len(classes)


def test_european_and_vietnamese_letters_are_drawn_as_they_are():
    assert (
        result("bénin ранний υγιής khỏe", ["bénin ранний υγιής khỏe"]).headline == "bénin ранний υγιής khỏe"
    )
    assert drawable("S-健") == "S-[5065]"


def test_the_operators_guide_has_every_code_and_no_other():
    guide = (Path(__file__).parents[2] / "docs/operator-guide.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \| (.+?) \|$", guide, re.MULTILINE)
    assert {code: (title, next_step) for code, title, next_step in rows} == ALL_CODES


def every_view():
    long_job = replace(JOB, subject=LONG_CODE)
    history = tuple(
        stored_record(subject, operator=subject) for subject in (LONG_CODE, "K7M-29Q-XA4", "患者7", *"ABCDEF")
    )
    crowded = replace(FACTS, history=history, enrolled=True)
    tiles = tuple(tuple(1.9 - math.hypot(row - 2, column - 3) / 4 for column in range(6)) for row in range(6))
    trace = tuple(math.exp(-((at % 70 - 30) ** 2) / 30) - at / 300 for at in range(220))
    yield from (STARTING, STOPPED, *map(step_view, Step))
    yield from (
        step_view(step, long_job, crowded, cursor=2) for step in (Step.SUBJECT, Step.HISTORY, Step.STATUS)
    )
    yield from (step_view(step, long_job, progress=0.4) for step in (Step.PREPARE, Step.RUNNING))
    yield step_view(Step.SPELL, text="AB-12", cursor=14)
    yield step_view(Step.FLOW, replace(JOB, flow_l_min=31))
    yield step_view(Step.PREPARE, replace(JOB, assay="spectrum"))
    yield replace(result("D2", ["D2"]), tiles=tiles)
    yield from (replace(result("advanced", ["advanced"]), trace=trace, cursor=page) for page in range(3))
    yield replace(result(LONG_LABELS[1], LONG_LABELS, subject=LONG_CODE), trace=trace)
    yield from (result(label, ["健康", "早期", "ранняя стадия"]) for label in ("早期", "ранняя стадия"))
    yield from (result("early", ["early"], **amended) for amended in ({"decision": "benign"}, {"void": True}))


if __name__ == "__main__":
    for name, views in {"steps": list(every_view()), "codes": list(map(coded, ALL_CODES))}.items():
        for size, mode in DISPLAYS:
            zoom = 2 if mode == "1" else 1
            width, height = size[0] * zoom + 8, size[1] * zoom + 8
            sheet = Image.new("RGB", (7 * width, math.ceil(len(views) / 7) * height), "grey")
            for at, view in enumerate(views):
                screen = render(view, size, mode).resize((width - 8, height - 8))
                sheet.paste(screen, (at % 7 * width + 4, at // 7 * height + 4))
            sheet.save(Path(sys.argv[1]) / f"{name}-{size[0]}.png")
