"""A referral can be decided on the fleet's pages or on the device, and both must end up showing the same."""

import pytest

from device.sync import outbox
from tests.fleet.programme import REFERRED, submit


@pytest.fixture
def record(device):
    return device.test(**REFERRED)


@pytest.fixture
def client(programme):
    with programme.client("rev") as opened:
        yield opened


def queues(client, record):
    return [show for show in ("referred", "decided") if record in client.get(f"/review?show={show}").text]


def both_sides(programme, device):
    """The decision as the fleet and the device show it, after a stick's round trip."""
    for _ in range(2):
        programme.gather(device)
    return programme.results()[0]["decision"], device.records()[0]["decision"]


@pytest.mark.parametrize("sent_before", [False, True])
def test_a_referral_decided_on_the_device_leaves_the_queue(programme, device, record, client, sent_before):
    if sent_before:
        programme.gather(device)
        assert queues(client, record) == ["referred"]
    device.amend(record, "--decision", "benign")
    assert both_sides(programme, device) == ("benign", "benign")
    assert queues(client, record) == ["decided"]
    assert [programme.results()[0][name] for name in ("diagnosis", "amended")] == [None, False]
    assert len(device.records()[0]["amendments"]) == 1

    device.amend(record, "--decision", "")
    programme.gather(device)
    assert queues(client, record) == ["referred"]


def test_when_both_decide_the_last_to_reach_the_device_stands(programme, device, record, client):
    programme.gather(device)
    submit(client, "/", f"/results/{record}/decision", other="The fleet's", subject="S1")
    device.amend(record, "--decision", "The clinic's")
    programme.gather(device)
    assert programme.results()[0]["decision"] == "The fleet's"
    assert both_sides(programme, device) == ("The fleet's", "The fleet's")
    device.amend(record, "--decision", "Second look")
    assert both_sides(programme, device) == ("Second look", "Second look")


def test_a_devices_decisions_apply_in_any_order(programme, device, record, client, monkeypatch):
    monkeypatch.setattr(outbox, "BATCH_BYTES", 1)
    for text in ("First", "Second"):
        device.amend(record, "--decision", text)
    device.sync(programme.stick)
    for path in reversed(programme.on_stick("packets/*")):
        client.post("/device", data=path.read_bytes())
    assert programme.results()[0]["decision"] == "Second"


def test_a_corrected_subject_retracts_a_diagnosis_but_not_the_devices_own_decision(
    programme, device, record, client
):
    programme.gather(device)
    submit(client, "/", f"/results/{record}/diagnosis", diagnosis="healthy", basis="scan", subject="S1")
    assert both_sides(programme, device) == ("healthy (confirmed)",) * 2
    device.amend(record, "--subject", "S2", "--decision", "early")
    assert both_sides(programme, device) == ("early", "early")
    assert programme.results()[0]["diagnosis"] is None


def test_text_from_a_terminal_in_another_encoding_breaks_no_page(programme, device, record, client):
    typed = b"b\xe9nin\n".decode(errors="surrogateescape")
    device.do("amend", record, "--operator", "OP", "--reason", typed, "--decision", typed, "--lot", "L2")
    programme.gather(device)
    for page in (f"/results/{record}", "/review?show=decided", "/trail?name=Clinic&show=events"):
        assert r"b\udce9nin" in client.get(page).text
    assert programme.results()[0]["lot"] == "L2"
