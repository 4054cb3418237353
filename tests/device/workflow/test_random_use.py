"""Seeded random presses, scans, faults and time-outs. What is asserted is read from the screens, not the state."""

import random
from copy import deepcopy
from datetime import date, timedelta

from device.acquire.breath import Breath
from device.requests import AmendRecord, Calibrate, OverrideLock, RunTest
from device.workflow.facts import Notice
from device.workflow.machine import WORKING, patience_s
from device.workflow.state import Finished, KeepLot, NextSpot, Order, Pressed, Scanned, Step, TimedOut
from tests.device.stored import quality_run
from tests.device.workflow.desk import Desk

CODES = ["OP", "OP2", "BOSS", "S1", "S2", "L1", "L2", ""]
PACKS = {"(17)300620(10)SOON": "SOON", "(17)200101(10)OLD": "OLD", "(17)491231(10)OLD": "OLD"}
QUESTIONS = (Step.NOTICE, Step.NEW_OPERATOR, Step.WHICH_KIND, Step.WRONG_KIND)


def end_of_work(desk, chance):
    if desk.state.step is Step.BLOW:
        problem = chance.choice([None, None, "flow_range"])
        desk.hear(Finished(Breath(flow_l_min=31, volume_l=1.5, seconds=3, problem=problem)))
    elif isinstance(desk.jobs[-1], RunTest | AmendRecord):
        desk.finish(
            *chance.choice([(), ("fault", "lid_open"), ("invalid", "smudge"), ("invalid", "blurred")])
        )
    elif isinstance(desk.jobs[-1], Calibrate):
        desk.hear(Finished(quality_run("far_setup")))
    else:
        desk.hear(Finished(Notice("internal_error")))


def random_input(desk, chance):
    """None if it was the world that changed."""
    step, roll = desk.state.step, chance.random()
    if step in WORKING and roll < 0.6:
        return NextSpot(2, 3) if roll < 0.1 else end_of_work(desk, chance)
    if patience_s(desk.state) and roll < (0.8 if step in (Step.INHALE, Step.EXHALE) else 0.005):
        return TimedOut()
    if roll < 0.02:
        desk.locks = chance.choice([{}, {}, {"filter": "control_due"}, {"spectrum": "not_calibrated"}])
    elif roll < 0.03:
        desk.now += timedelta(days=3)
    elif roll < 0.04:
        return Notice("synced")
    elif roll < (0.7 if step is Step.SUPERVISOR else 0.16):
        return Scanned(chance.choice([*CODES, *PACKS]))
    else:
        return Pressed(chance.choices(["back", "next", "select"], [1, 9 if step is Step.HOME else 3, 5])[0])
    return None


def check_scan(desk, text):
    code, form = PACKS.get(text, text), desk.state.form
    approver = getattr(desk.effects[-1], "supervisor", "") if desk.effects else ""
    is_taken = code and code in (
        desk.operator,
        form.supervisor,
        approver,
        form.subject,
        form.lot and form.lot.code,
    )
    lines = desk.screen()["text"]
    is_named = any(code in line.split() for line in lines if not line.startswith(">"))
    is_shown = is_named or code in (form.supervisor, approver) or desk.state.step is Step.EXPIRED
    assert (is_taken and is_shown) or desk.state.step in QUESTIONS or "Scan not taken" in lines[0]


def check_test(desk, job, confirmed):
    expiry = f"Expiry {job.expiry}" if job.expiry else "No expiry printed"
    title = f"{job.assay.title()} test"
    assert confirmed == [
        title,
        f"Subject {job.subject}",
        f"Lot {job.lot}",
        expiry,
        f"Operator {job.operator}",
    ]
    assert job.assay not in desk.locks and job.operator == desk.operator != job.subject
    assert all(
        not day or day >= desk.now.date()
        for day in (job.expiry and date.fromisoformat(job.expiry), desk.lots[job.assay, job.lot].expiry)
    )
    assert bool(job.flow_l_min) == (job.assay == "filter")


def check_way_home(desk):
    desk = deepcopy(desk)
    for _ in range(200):
        if desk.state.step in WORKING:
            desk.hear(Finished(Notice("cancelled")))
        if desk.state.step in (Step.HOME, Step.OFF):
            return
        desk.hear(Pressed("back"))
    raise AssertionError(f"no way back from {desk.screen()}")


def test_what_is_stored_was_confirmed_no_scan_vanishes_and_back_always_leads_home():
    visited, jobs = set(), []
    for seed in range(60):
        chance, confirmed = random.Random(seed), None
        desk = Desk(new=seed % 3 == 0, measures_flow=seed % 4 == 1)
        if seed % 6 == 2:  # too deep in the menus to be found often by chance
            desk.locks = {"filter": "control_due"}
            desk.pick("Controls", "Override", "No control material")
        for _ in range(400):
            if (heard := random_input(desk, chance)) is None:
                continue
            if desk.state.step is Step.CONFIRM and heard == Pressed("select"):
                confirmed = desk.view.text()
            expired = {key for key, lot in desk.lots.items() if desk.facts.is_expired(lot)}
            for effect in desk.hear(heard):
                if isinstance(effect, RunTest):
                    check_test(desk, effect, confirmed)
                elif isinstance(effect, AmendRecord):
                    assert effect.reason in confirmed and f"Operator {effect.operator}" in confirmed
                    assert effect.void or f"becomes {effect.subject or effect.lot}" in confirmed
                elif isinstance(effect, OverrideLock):
                    assert effect.supervisor == "BOSS"
                elif isinstance(effect, KeepLot) and (effect.assay, effect.lot.code) in expired:
                    assert desk.facts.is_expired(effect.lot) or effect.supervisor == "BOSS"
            if isinstance(heard, Scanned):
                check_scan(desk, heard.text)
            assert desk.view.simulated
            if (seed % 10, desk.state.step) not in visited:
                check_way_home(desk)
            visited.add((seed % 10, desk.state.step))
            if Order.POWER_OFF in desk.effects[-1:]:
                desk.hear(Notice("power_off_failed"))
                desk.effects.pop()
        jobs += desk.jobs
    assert {step for _, step in visited} == set(Step) - {Step.DAMAGED}
    assert sum(isinstance(job, RunTest) for job in jobs) > 100
    assert {AmendRecord, OverrideLock} <= set(map(type, jobs))
