from datetime import date

import pytest

from device.acquire.breath import Breath
from device.requests import AmendRecord, Calibrate, ConfirmClock, OverrideLock, RunControl, RunTest
from device.store.lots import Lot
from device.workflow.facts import Notice
from device.workflow.machine import is_at_rest
from device.workflow.spelling import LETTERS
from device.workflow.state import Finished, NextSpot, Order, Pressed, Progressed, Started, Step, TimedOut
from tests.device.stored import quality_run
from tests.device.workflow.desk import NOW, Desk

GOOD, OLD = "(17)310500(10)F9", "(17)300614(10)OLD"


@pytest.fixture
def desk():
    return Desk()


def breathe(desk):
    desk.enter_test("filter", "P-1", GOOD)
    desk.press("select", "select", "select")
    while desk.state.step in (Step.INHALE, Step.EXHALE):
        desk.wait()


def start_filter_test(desk):
    breathe(desk)
    desk.press("next", "select", "select")
    return desk.jobs[-1]


def test_a_repeat_spectrum_test_takes_one_scan_and_two_presses(desk):
    desk.scan("P-2")
    desk.measure()
    desk.scan("P-3")
    desk.measure()
    assert desk.jobs == [RunTest("spectrum", "OP", subject, "L1", "2031-01-31") for subject in ("P-2", "P-3")]
    assert desk.presses == 2 * 2


@pytest.mark.parametrize(("assay", "presses"), [("spectrum", 50), ("filter", 53)])
def test_a_first_test_with_no_scanner_takes_at_most_60_presses(assay, presses):
    desk = Desk(new=True)
    desk.pick("New test")
    desk.spell("OP7")
    desk.pick(assay.title(), "New: ")
    desk.spell("LOT7")
    desk.pick("2031", "2031-06")
    desk.measure()
    flow = 30 if assay == "filter" else None
    assert desk.jobs == [RunTest(assay, "OP7", "K7M-29Q-XA4", "LOT7", "2031-06-30", flow)]
    assert desk.presses == presses <= 60


def test_every_letter_can_be_spelt(desk):
    desk.pick("New test")
    assert f"Subject {LETTERS}" in desk.spell(LETTERS)["text"]


def test_a_spelt_code_that_is_refused_can_be_put_right(desk):
    desk.pick("Controls", "Export")
    desk.spell("BOSSY")
    assert desk.press("select", "back", "select")["step"] == "CONFIRM"


def test_a_good_pack_is_taken_on_the_screen_that_refuses_an_expired_one(desk):
    assert desk.enter_test("spectrum", pack=OLD)["step"] == "EXPIRED"
    assert "Lot F9" in desk.scan(GOOD)["text"]


def test_pressing_on_after_a_refused_pack_asks_for_the_lot(desk):
    desk.enter_test("spectrum", pack=OLD)
    assert desk.press("select")["step"] == "LOT"
    assert desk.scan("OLD")["step"] == "EXPIRED"


def test_only_a_supervisor_corrects_the_date_of_an_expired_lot(desk):
    desk.enter_test("spectrum", pack=OLD)
    desk.press("next")
    assert desk.pick("2031", "2031-01")["step"] == "SUPERVISOR"
    assert "Code: needs_supervisor" in desk.scan("OP")["text"]
    assert "Expiry 2031-01-31" in desk.scan("BOSS")["text"]


def test_a_wrong_expiry_is_corrected_before_the_test(desk):
    desk.scan("P-2")
    desk.press("next")
    assert "Expiry 2032-02-29" in desk.pick("Expiry", "2032", "2032-02")["text"]
    assert desk.lots["spectrum", "L1"] == Lot("L1", date(2032, 2, 29))
    assert desk.press("back")["step"] == "HOME"


def test_another_assay_asks_for_its_own_lot(desk):
    desk.scan("P-2")
    desk.press("next")
    assert desk.pick("Assay", "Filter")["step"] == "LOT"


def test_a_pack_of_the_other_assay_is_not_taken_for_the_one_that_was_offered(desk):
    desk.lots["filter", "F9"] = Lot("F9", date(2031, 5, 31))
    desk.scan("P-2")
    assert desk.scan(GOOD)["text"] == ["Assay", "Lot F9", "> Filter", "Spectrum"]
    assert desk.press("select")["text"][:3] == ["Filter test", "Subject P-2", "Lot F9"]
    assert ("spectrum", "F9") not in desk.lots


def test_pressing_on_through_the_date_does_not_make_a_new_lot_expire(desk):
    desk.scan("P-2")
    desk.scan("L7")
    desk.pick("A pack")
    assert "Expiry 2030-06-30" in desk.press("select", "select")["text"]


@pytest.mark.parametrize("pack", [GOOD, OLD])
def test_the_last_lot_is_not_offered_once_another_pack_was_seen(desk, pack):
    desk.scan(pack)
    desk.hear(TimedOut())
    assert desk.scan("P-2")["step"] == "LOT"


def test_pressing_on_signs_nobody_in(desk):
    desk.pick("Sign out")
    desk.scan("P-2")
    desk.press(*["select"] * 5)
    assert not desk.operator and not desk.jobs


def test_the_operator_is_never_the_subject_in_whichever_order_they_come(desk):
    desk.pick("New test")
    assert desk.scan("OP")["keys"]["next"] == ""
    desk.go_home()
    desk.pick("Sign out")
    desk.scan("N9")
    desk.pick("A subject")
    desk.scan("N9")
    assert "Code: badge_again" in desk.press("next")["text"]
    assert desk.scan("P-2")["text"][1::3] == ["Subject P-2", "Operator N9"]


def test_a_badge_that_is_read_twice_does_not_become_the_subject():
    desk = Desk()
    desk.pick("Sign out", "New test")
    desk.scan("OP")
    assert "That is a badge" in desk.scan("OP")["text"]
    assert "Subject P-1" in desk.scan("P-1")["text"]


def test_a_skipped_badge_is_questioned_and_the_question_must_be_answered():
    desk = Desk(new=True)
    desk.pick("New test")
    assert "Is this your badge?" in desk.scan("P-1")["text"]
    assert desk.scan(GOOD)["text"][:3] == ["Scan not taken", "Is this your badge?", "P-1"]
    assert desk.effects == []


def test_the_subjects_code_is_a_lot_only_if_the_operator_insists(desk):
    desk.scan("007")
    desk.press("next")
    desk.pick("Lot")
    assert "That is a subject" in desk.scan("007")["text"]
    assert desk.press("next")["text"][:2] == ["Expiry year", "Lot 007"]


def test_an_unknown_code_on_the_confirmation_is_asked_about(desk):
    desk.scan("P-2")
    assert desk.scan("X9")["step"] == "WHICH_KIND"
    assert "Lot X9" in desk.pick("A pack", "None printed")["text"]


def test_a_confirmation_that_takes_two_pages_shows_both(desk):
    desk.scan("P-2")
    for step in (Step.CONFIRM, Step.PREPARE):
        desk.hear(Pressed("select", pages=2))
        assert desk.state.step is step


def test_pressing_on_cannot_skip_the_breath_or_invent_a_flow(desk):
    desk.enter_test("filter")
    assert desk.press(*["select"] * 5, "next")["step"] == "INHALE"
    for _ in range(4):
        desk.wait()
    assert (desk.press(*["select"] * 5)["step"], desk.jobs) == ("FLOW", [])


def test_the_flow_can_be_taken_back_and_the_breath_is_discarded_only_when_asked(desk):
    breathe(desk)
    desk.press("next")
    assert desk.pick("Higher", "32")["text"][0] == "P-1"
    desk.press("back", "back", "back")
    assert "Discard the breath?" in desk.press("back")["text"]
    desk.press("select", "next")
    desk.pick("Lower", "28")
    desk.press("select")
    assert desk.jobs == [RunTest("filter", "OP", "P-1", "F9", "2031-05-31", 28)]


def test_a_measured_breath_is_coached_and_a_poor_one_is_repeated_before_the_photo():
    desk = Desk(measures_flow=True)
    breathe(desk)
    assert desk.effects[-1] is Order.MEASURE_BREATH
    for flow, advice in ((10, "Blow harder"), (30, "Keep blowing"), (50, "Blow more gently")):
        desk.hear(Progressed(0.5, flow))
        assert desk.view.headline == advice
    desk.hear(Finished(Breath(flow_l_min=10, volume_l=0.5, seconds=3, problem="flow_range")))
    assert "Fit a new mouth filter." in desk.press("select")["text"]
    desk.press("select", "select")
    desk.wait(), desk.wait()
    desk.hear(Finished(Breath(flow_l_min=31, volume_l=1.5, seconds=3, problem=None)))
    desk.press("select")
    assert desk.jobs == [RunTest("filter", "OP", "P-1", "F9", "2031-05-31", 31, 1.5)]


@pytest.mark.parametrize("ending", [("fault", "lid_open"), ("invalid", "blurred"), ("invalid", "no_disc")])
def test_a_fault_or_a_bad_photo_is_measured_again_with_no_second_breath(desk, ending):
    job = start_filter_test(desk)
    desk.finish(*ending)
    desk.press("back", "select")
    assert desk.jobs == [job, job]


@pytest.mark.parametrize("code", ["smudge", "flow_range", "unlike_training"])
def test_a_spoilt_filter_is_retaken_with_a_new_breath(desk, code):
    start_filter_test(desk)
    desk.finish("invalid", code)
    assert "Fit a new mouth filter." in desk.press("back")["text"]


def test_neither_a_result_nor_a_test_from_the_command_line_offers_a_retake(desk):
    job = start_filter_test(desk)
    assert desk.finish()["keys"]["back"] == ""
    desk.hear(Started(job))
    assert desk.finish("invalid", "smudge")["keys"]["back"] == ""


def test_a_scan_while_measuring_is_refused_until_the_operator_has_seen_that(desk):
    start_filter_test(desk)
    desk.scan("P-2")
    assert desk.finish()["text"][0] == "Scan not taken"
    assert desk.press("next")["text"][0] == "Result P-1"


def test_the_chip_is_moved_between_spots_and_an_operator_who_leaves_cancels(desk):
    desk.scan("P-2")
    desk.press("select", "select")
    desk.hear(NextSpot(2, 3))
    assert desk.screen()["text"][:2] == ["Spot 2 of 3", "Move the chip"]
    assert desk.hear(Pressed("select")) == (Order.CONTINUE,)
    desk.hear(NextSpot(3, 3))
    assert desk.hear(TimedOut()) == (Order.CANCEL,)


@pytest.mark.parametrize(
    ("task", "code", "change"),
    [
        ("Correct the subject", "P-9", {"subject": "P-9"}),
        ("Correct the lot", OLD, {"lot": "OLD"}),
        ("Withdraw", None, {"void": True}),
    ],
)
def test_a_record_is_corrected_or_withdrawn_with_a_reason(desk, task, code, change):
    desk.pick("History", "S1")
    desk.press("select")
    desk.pick(task)
    if code:
        desk.scan(code)
    desk.pick("Samples were mixed up")
    desk.press("select")
    assert desk.jobs == [AmendRecord("1", "OP", "Samples were mixed up", **change)]


def test_the_first_screen_leads_from_a_lock_to_its_remedy(desk):
    desk.locks = {"filter": "not_calibrated", "spectrum": "control_due"}
    assert desk.screen()["text"][1:3] == ["> ! Filter: Not calibrated", "! Spectrum: Control is due"]
    desk.pick("! Spectrum")
    desk.press("select", "select")
    assert desk.jobs == [RunControl("spectrum", "OP")]


def test_an_override_needs_a_lock_and_a_supervisor(desk):
    assert "Code: not_locked" in desk.pick("Controls", "Override")["text"]
    desk.locks = {"spectrum": "control_due"}
    desk.go_home()
    desk.pick("Controls", "Override", "No control material")
    desk.scan("BOSS")
    desk.press("select")
    assert desk.jobs == [OverrideLock("spectrum", "OP", "No control material", "BOSS")]


def test_a_far_calibration_is_measured_again_once_a_supervisor_approves(desk):
    desk.pick("Controls", "Calibrate", "Spectrum")
    desk.press("select")
    desk.hear(Finished(quality_run("far_setup")))
    desk.press("select")
    desk.scan("BOSS")
    desk.press("select")
    assert desk.jobs == [Calibrate("spectrum", "OP"), Calibrate("spectrum", "OP", supervisor="BOSS")]


@pytest.mark.parametrize(("button", "accept"), [("select", True), ("next", False)])
def test_a_jump_of_the_clock_is_shown_and_answered(button, accept):
    desk = Desk(alerts=(Notice("clock_jump"),), offered_time=NOW.replace(year=2031))
    desk.pick("! ")
    assert "2031-06-15 09:30 UTC" in desk.press("select")["text"]
    desk.press(button)
    assert desk.jobs == [ConfirmClock("OP", accept)]


def test_nothing_takes_the_display_from_a_half_entered_test_until_it_is_abandoned(desk):
    desk.scan("P-2")
    assert desk.scan("")["step"] == "NOTICE"
    desk.hear(Notice("synced"))
    assert not is_at_rest(desk.state) and desk.state.shown == Notice("bad_code")
    desk.hear(TimedOut())
    assert is_at_rest(desk.state)


def test_switching_off_asks_first(desk):
    desk.pick("Switch off")
    assert desk.hear(Pressed("back")) == ()
    desk.press("select")
    assert desk.hear(Pressed("select")) == (Order.POWER_OFF,)
