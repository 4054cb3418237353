import re
from dataclasses import replace
from pathlib import Path
from string import Formatter
from zoneinfo import ZoneInfo

import polib
import pytest

from device import languages as language
from device.codes import ALL_CODES
from device.config import load_config
from device.screens.draw import Page, render
from device.screens.lettering import can_draw, drawable
from device.screens.wording import view_of
from device.workflow.state import State, Step
from models.errors import InputError
from tests.device import gallery
from tests.device.catalogue import english
from tests.device.gallery import DISPLAYS, LONG_CODE, record
from tests.device.workflow.desk import Desk

LONG_LABELS = [
    f"non-small-cell carcinoma of the lung, stage {stage}, untreated, never smoked" for stage in "123"
]
# Their middle button has another use, or nobody has a hand free to turn a page.
ONE_PAGE = re.compile(
    "(new_operator|wrong_kind|expired|spel|prepare|ready|inhale|exhale|blow|flow|discard|load|running|move_chip|"
    "confirm_off|off|starting|stopped|cancelling|working)"
)


class Written(Page):
    """Keeps the words that would be drawn."""

    def __init__(self, *arguments):
        self.words = set()
        super().__init__(*arguments)

    def _write(self, text, *_):
        self.words.update(text.split())


@pytest.fixture(params=language.languages())
def views(request):
    language.use_language(request.param)
    yield gallery.views()
    language.use_language("en")


def outcome(shown, **facts):
    return view_of(State(Step.OUTCOME, shown=shown), Desk(**facts).facts)


def result(label, classes):
    return outcome(record(label=label, probabilities=dict.fromkeys(classes, 0.97)))


@pytest.mark.parametrize("display", DISPLAYS)
def test_every_screen_fits_with_no_word_cut_and_its_next_step_first(views, display):
    faults = []
    for name, view in views.items():
        first = Written(view, *display)
        others = [
            Written(replace(view, cursor=at), *display) for at in range(1, len(view.items[:9]) or first.pages)
        ]
        whole = [
            view.warning or view.title,
            view.headline,
            *first.keys,
            *view.lines,
            *view.details,
            *view.items[:9],
        ]
        assert can_draw("".join(whole).replace("\n", "")), name
        cut = set(" ".join(whole).split()).difference(first.words, *(page.words for page in others))
        if view.code != LONG_CODE:  # which is shortened in the title, and whole below it
            cut |= {word for word in first.words if "…" in word[1:]}
        if name.startswith("code") or name in ("positive", "negative"):
            cut |= set(view.lines[0].split()) - first.words
        if cut or (first.pages > 1 and ONE_PAGE.match(name)):
            faults.append((name, cut or view.lines))
        assert first.words & {language._("SIM"), language._("SIMULATED")}, name
    assert not faults, "\n".join(map(str, faults))


@pytest.mark.parametrize("name", language.languages()[1:])
def test_each_catalogue_is_complete_and_keeps_the_values(name):
    def values(text):
        return sorted(part[1:3] for part in Formatter().parse(text) if part[1])

    catalogue = polib.pofile(language.FOLDER / f"{name}.po")
    assert {entry.msgid for entry in catalogue.translated_entries()} == set(english())
    assert [entry.msgid for entry in catalogue if values(entry.msgid) != values(entry.msgstr)] == []


def test_a_language_takes_one_file_and_what_it_lacks_or_gets_wrong_stays_english(tmp_path, monkeypatch):
    monkeypatch.setattr(language, "FOLDER", tmp_path)
    (tmp_path / "config.toml").write_text('language = "sw"')
    with pytest.raises(InputError, match="language must be one of 'en'"):
        load_config(tmp_path / "config.toml")
    (tmp_path / "sw.po").write_text(
        'msgid "Change"\nmsgstr "Badili"\n\nmsgid "Lot {code}"\nmsgstr "Kundi {kodi}"\n'
    )
    language.use_language(load_config(tmp_path / "config.toml").language)
    view = gallery.views()["confirm"]
    language.use_language("en")
    assert (view.keys, view.lines[0]) == (("Back", "Badili", "Confirm"), "Lot C2291")


def test_times_are_local():
    assert "2030-06-15 04:30 -05" in outcome(record(), zone=ZoneInfo("America/Lima")).details


def test_a_result_leads_with_its_finding_and_gives_a_chance_only_for_a_prevalence():
    plain = outcome(record(finding="positive"))
    assert plain.text()[1:3] == ["Positive", "Send for a confirming test."]
    assert "%" not in "".join(plain.text())
    screening = outcome(record(finding="positive", chance_of_disease=0.161, prevalence=0.01))
    assert "Chance of disease: 16%, where 1% have it." in screening.lines


def test_a_reviewed_referral_and_a_cancelled_test_ask_for_nothing_more():
    views = gallery.views()
    assert "expert" not in "".join(views["reviewed"].text())
    assert (views["code cancelled"].title, views["code cancelled"].tone) == ("Cancelled", "plain")


def test_history_tells_long_codes_apart_on_the_small_display():
    view = replace(gallery.views()["history"], cursor=1)
    assert {LONG_CODE, "09:30", "Spectrum"} <= Written(view, *DISPLAYS[1]).words


def test_a_simulated_record_keeps_its_mark_on_a_real_device():
    assert outcome(record(), simulated=False).simulated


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


def test_the_list_of_messages_has_every_code_and_no_other():
    guide = (Path(__file__).parents[2] / "docs/operator-guide.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \| (.+?) \|$", guide, re.MULTILINE)
    assert {code: (title, next_step) for code, title, next_step in rows} == ALL_CODES


def test_a_result_in_doubt_does_not_lead_with_its_finding():
    shown = record(finding="negative", in_doubt=True)
    view = outcome(shown)
    assert (view.headline, *view.lines) == (
        "In doubt",
        "Send for expert review.",
        "The device gave: Negative",
    )
    assert "In doubt" in view_of(State(Step.HISTORY), Desk(history=(shown,)).facts).items[0]


@pytest.mark.parametrize("display", DISPLAYS)
def test_one_page_confirms_the_subject_lot_expiry_and_operator(views, display):
    page = Written(views["confirm"], *display)
    assert page.pages == 1 and {"P-142", "C2291", "2031-05-31", "N07"} <= page.words
