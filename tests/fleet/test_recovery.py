"""Restored devices, restored hosts and copied cards: mended where they can be, and shown where they cannot."""

import shutil

import pytest

from device.store import Store
from device.sync import outbox
from models.records.details import DaemonStarted
from tests.fleet.programme import REFERRED, Device, Programme, back_up, restore, submit


def problems(programme):
    return [item["title"] for item in programme.json("status")["attention"]["devices"]]


def subjects(programme):
    return [result["subject"] for result in programme.results()]


@pytest.fixture(params=["stick", "network"])
def sync(request, programme):
    """A sync that is finished: by stick, that takes a few round trips."""

    def by_stick(device):
        for _ in range(3):
            programme.gather(device)

    def by_network(device):
        with programme.serving() as url:
            device.sync(url)

    return by_stick if request.param == "stick" else by_network


def test_a_correction_made_after_a_restore_stands(programme, device, sync):
    record = device.test("FIRST")
    sync(device)
    backup = back_up(device.state.path)
    device.test("A"), device.test("B")
    device.amend(record, "--subject", "WRONG-6")
    device.amend(record, "--subject", "WRONG-7", "--operator", "OP")
    sync(device)
    restore(backup, device.state.path)
    device.amend(record, "--subject", "RIGHT-8")
    sync(device)
    assert subjects(programme) == ["RIGHT-8", "A", "B"] and device.records()[0]["subject"] == "RIGHT-8"
    device.test("C")
    sync(device)
    assert problems(programme) == ["Restored or copied"]
    with programme.client("rev") as client:
        assert "RIGHT-8" in client.get("/subject?code=wrong-7").text
        submit(client, "/", "/dismiss", name="Clinic", notice="forked")
    assert problems(programme) == []


def test_a_restored_device_takes_back_the_corrections_and_decisions_that_it_lost(programme, device, sync):
    record = device.test("WRONG", **REFERRED)
    sync(device)
    backup = back_up(device.state.path)
    device.amend(record, "--subject", "RIGHT")
    sync(device)
    with programme.client("rev") as client:
        submit(client, "/", f"/results/{record}/decision", choice="early")
    sync(device)
    restore(backup, device.state.path)
    sync(device)
    assert [device.records()[0][name] for name in ("subject", "decision")] == ["RIGHT", "early"]
    assert [programme.results()[0][name] for name in ("decided_by", "delivery")] == ["rev", "delivered"]


def test_a_restored_host_is_refilled_unasked(programme, device, sync, monkeypatch):
    monkeypatch.setattr(outbox, "BATCH_BYTES", 2000)
    device.test("A")
    sync(device)
    backup = back_up(programme.path)
    record = device.test("WRONG")
    device.amend(record, "--subject", "STILL-WRONG")
    sync(device)
    restore(backup, programme.path)
    device.amend(record, "--subject", "B")
    device.test("C")
    sync(device)
    assert (sorted(subjects(programme)), device.unsent()) == (["A", "B", "C"], 0)
    assert problems(programme) == ["Host restored"]


def test_what_no_copy_holds_is_shown_as_missing(programme, device):
    programme.gather(device)
    host, card = back_up(programme.path), back_up(device.state.path)
    device.test("LOST")
    for _ in range(2):
        programme.gather(device)
    restore(host, programme.path)
    device.test("KEPT")
    programme.gather(device)
    restore(card, device.state.path)
    for _ in range(2):
        programme.gather(device)
    assert subjects(programme) == ["KEPT"] and "Missing events" in problems(programme)


def test_two_copies_of_a_card_share_a_stick_until_one_gets_its_own_name(programme, device, tmp_path):
    programme.gather(device)
    clone = Device(shutil.copytree(device.state.path, tmp_path / "clone"))
    records = []
    for _ in range(2):
        for member in (device, clone):
            records.append(member.test(**REFERRED))
            member.sync(programme.stick)
        programme.visit()
    assert sorted(result["record"] for result in programme.results()) == sorted(records)
    assert sorted(problems(programme)) == ["Copied card", "Restored or copied"]

    with programme.client("rev") as client:
        submit(client, "/", f"/results/{records[1]}/decision", choice="early")
    programme.visit()
    programme.gather(device)  # the card that does not have the test
    assert [item["delivery"] for item in programme.results() if item["decision"]] == ["refused"]
    programme.gather(clone)
    assert [item["delivery"] for item in programme.results() if item["decision"]] == ["delivered"]

    programme.do("enrol", "Second", "--out", tmp_path / "second")
    clone.do("enrol", tmp_path / "second", "--replace")
    clone.amend(records[1], "--subject", "RENAMED")
    for _ in range(2):
        programme.gather(clone)
    assert sorted(subjects(programme)) == ["RENAMED", "S1", "S1", "S1"] and len(problems(programme)) == 2


def test_an_idle_copy_of_a_card_gets_its_receipts_however_far_the_other_has_gone(programme, device, tmp_path):
    device.test()
    clone = Device(shutil.copytree(device.state.path, tmp_path / "clone"))
    with Store(device.state) as store:
        for _ in range(250):
            store.append(DaemonStarted(version="1", emulated=True, models={}))
    for member in (device, device, clone, device, clone):
        programme.gather(member)
    assert (device.unsent(), clone.unsent()) == (0, 0)


def test_a_new_card_is_no_fork_and_a_new_fleet_is_not_sent_the_old_ones_results(programme, device, tmp_path):
    device.test("OLD")
    for _ in range(2):
        programme.gather(device)
    successor = programme.enrol("Clinic", "--replace")
    successor.test("NEXT")
    other = Programme(tmp_path / "other")
    other.do("enrol", "Adopted", "--out", tmp_path / "adopted")
    device.do("enrol", tmp_path / "adopted", "--replace")
    device.test("NEW")
    for _ in range(3):
        programme.gather(successor), other.gather(device)
    assert (subjects(other), problems(other), problems(programme)) == (["NEW"], [], [])
