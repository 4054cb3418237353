from dataclasses import replace
from datetime import date

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.identifiers import checked_code, read_lot_barcode
from device.requests import Job, RunTest
from device.screens.wording import view_of
from device.workflow.machine import advance, is_at_rest
from device.workflow.state import (
    Finished,
    Notice,
    Order,
    Pressed,
    Scanned,
    Started,
    State,
    Step,
    TimedOut,
)
from models.errors import InputError
from tests.device.stored import FACTS, stored_record

BACK, NEXT, SELECT = map(Pressed, ("back", "next", "select"))
TO_ASSAY = (SELECT, Scanned("OP7"), Scanned("P-1"))
TO_FILTER_LOT = (*TO_ASSAY, SELECT)
TO_INHALE = (*TO_FILTER_LOT, Scanned("(17)310500(10)F9"), SELECT, SELECT)
TO_RUNNING = (*TO_INHALE, *[TimedOut()] * 6, NEXT, NEXT, NEXT, SELECT, SELECT)


def play(*events, facts=FACTS, state=None):
    state, effects = state or State(), []
    for event in events:
        state, effect = advance(state, event, facts)
        effects += [effect] if effect else []
    return state, effects


def test_a_scanned_filter_test_records_the_flow_that_was_entered():
    assert play(*TO_RUNNING)[1] == [RunTest("filter", "OP7", "P-1", "F9", "2031-05-31", 32)]


def test_a_test_needs_no_scanner():
    spell_1a = (NEXT, NEXT, SELECT, *[NEXT] * 9, SELECT, *[BACK] * 11, SELECT)
    operator, lot = (NEXT, SELECT, *spell_1a), (NEXT, SELECT, *spell_1a)
    expiry = (NEXT, SELECT, NEXT, SELECT)
    _, effects = play(SELECT, *operator, SELECT, NEXT, SELECT, *lot, *expiry, SELECT)
    assert effects == [RunTest("spectrum", "1A", FACTS.new_subject, "1A", "2031-02-28")]


def test_pressing_on_cannot_skip_the_breath_or_invent_a_flow():
    assert play(*TO_INHALE, SELECT, NEXT, SELECT)[0].step is Step.INHALE
    assert play(*TO_INHALE, *[TimedOut()] * 3, SELECT, NEXT)[0].step is Step.EXHALE
    state, effects = play(*TO_INHALE, *[TimedOut()] * 6, *[SELECT] * 5)
    assert (state.step, state.form.flow_l_min, effects) == (Step.FLOW, None, [])


def test_stopping_a_breath_starts_over_with_a_new_filter():
    assert play(*TO_INHALE, TimedOut(), BACK)[0].step is Step.PREPARE


@pytest.mark.parametrize("entry", [[Scanned("17300614" + "10OLD")], [Scanned("OLD"), SELECT, SELECT]])
def test_an_expired_lot_stops_the_test_before_the_subject_breathes(entry):
    state, _ = play(*TO_FILTER_LOT, *entry)
    assert state.shown == Notice("lot_expired")
    assert play(SELECT, state=state)[0].step is Step.LOT


@pytest.mark.parametrize("code", ["disk_low", "control_due"])
def test_a_blocked_assay_stops_the_test_before_the_subject_breathes(code):
    facts = replace(FACTS, assays={"filter": replace(FACTS.assays["filter"], blocked_by=code)})
    assert play(*TO_FILTER_LOT, facts=facts)[0].shown == Notice(code)


def test_a_fault_offers_the_same_capture_again_and_a_result_does_not():
    running, (job,) = play(*TO_RUNNING)
    assert play(BACK, state=running)[1] == [Order.CANCEL]
    fault = Finished(stored_record(outcome="fault", code="lid_open", label=None))
    assert play(fault, BACK, SELECT, state=running)[1] == [job]
    assert play(Finished(stored_record()), BACK, state=running)[0] == State()


def invalid(code):
    return Finished(stored_record(outcome="invalid", code=code, label=None, explanation=None))


@pytest.mark.parametrize("code", ["blurred", "no_disc"])
def test_a_bad_photo_is_retaken_without_a_second_breath(code):
    running, (job,) = play(*TO_RUNNING)
    assert play(invalid(code), BACK, SELECT, state=running)[1] == [job]


@pytest.mark.parametrize("code", ["smudge", "flow_range", "unlike_training"])
def test_a_spoilt_filter_is_retaken_with_a_new_breath_and_flow(code):
    running, (job,) = play(*TO_RUNNING)
    state, _ = play(invalid(code), BACK, state=running)
    assert view_of(state, FACTS).lines[0] == "Fit a new mouth filter."
    breath = (SELECT, SELECT, *[TimedOut()] * 6)
    assert play(*breath, SELECT, SELECT, state=state)[1] == []
    assert play(*breath, NEXT, SELECT, SELECT, state=state)[1] == [
        msgspec.structs.replace(job, flow_l_min=30)
    ]


def test_a_test_from_the_command_line_offers_no_retake():
    state, _ = play(Started(RunTest("filter", "OP", "S1", "L1")), invalid("smudge"))
    assert view_of(state, FACTS).keys.back == ""
    assert play(BACK, state=state)[0] == State()


def test_a_stray_scan_or_news_changes_nothing_in_a_test():
    state, _ = play(*TO_INHALE)
    assert play(Scanned("P-2"), Notice("synced"), state=state)[0] == state
    assert not is_at_rest(state)


def test_a_badge_that_is_read_twice_does_not_become_the_subject():
    state, _ = play(SELECT, Scanned("OP7"), Scanned("OP7"), Scanned("P-1"))
    assert state.shown == Notice("badge_again")
    state, _ = play(SELECT, Scanned("P-1"), state=state)
    assert view_of(state, FACTS).text()[:2] == ["Assay", "Subject P-1"]


def test_an_abandoned_test_is_forgotten():
    assert play(*TO_ASSAY, TimedOut())[0] == State()


def test_switching_off_asks_first():
    assert play(*[NEXT] * 4, SELECT, BACK)[1] == []
    assert play(*[NEXT] * 4, SELECT, SELECT)[1] == [Order.POWER_OFF]
    assert play(Notice("power_off_failed"), state=State(Step.OFF))[0].step is Step.NOTICE


EVENTS = st.sampled_from(
    [*[SELECT] * 6, NEXT, NEXT, BACK, Scanned("X1"), Scanned("a b"), Scanned(""), TimedOut()]
)


@settings(max_examples=200)
@given(st.sampled_from([(), TO_FILTER_LOT, TO_INHALE]), st.lists(EVENTS, min_size=20, max_size=80))
def test_no_run_of_presses_starts_an_incomplete_test_or_lacks_a_screen(start, events):
    state, _ = play(*start)
    for event in events:
        state, effect = advance(state, event, FACTS)
        assert view_of(state, FACTS).simulated
        if isinstance(effect, Job):
            assert effect.operator
            if isinstance(effect, RunTest):
                assert effect.subject and effect.lot and (effect.flow_l_min or effect.assay == "spectrum")
                assert effect.expiry is None or effect.expiry >= FACTS.now.utc.date().isoformat()
            state, _ = advance(state, Finished(stored_record()), FACTS)


@pytest.mark.parametrize(
    ("barcode", "lot"),
    [
        ("(01)09506000134352(17)310215(10)AB-12", ("AB-12", date(2031, 2, 15))),
        ("]d201095060001343521732020010AB12\x1d21SERIAL", ("AB12", date(2032, 2, 29))),
        ("010950600013435210AB12\x1d17310215", ("AB12", date(2031, 2, 15))),
        ("(01)09506000134352(21)S9(10)AB12(11)290101(17)310215", ("AB12", date(2031, 2, 15))),
        ("(01)09506000134352(10)AB12", ("AB12", None)),
        ("1042", ("1042", None)),
        ("1799999910X", ("1799999910X", None)),
        ("LOT-5", ("LOT-5", None)),
    ],
)
def test_lot_barcodes(barcode, lot):
    assert read_lot_barcode(barcode) == lot


@pytest.mark.parametrize("text", ["Jane Doe", "Doe, Jane 1980", "", " ", "a\nb", "x" * 65, "a\u202eb"])
def test_a_subject_is_a_code(text):
    with pytest.raises(InputError):
        checked_code("subject", text)


@pytest.mark.parametrize("text", ["007", "S-01", "P 12", "Ünal-3", "Site A 12", "Ward 3 Bed 12", "Subject B"])
def test_ordinary_subject_codes_are_kept_as_they_are(text):
    assert checked_code("subject", f" {text} ") == text
