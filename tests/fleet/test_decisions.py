"""A referral can be decided on the fleet's pages or on the device, and both must end up showing the same."""

import pytest

from device.sync import outbox
from tests.fleet.programme import PASSWORD, REFERRED, form_token, form_version, submit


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
    submit(client, "/", f"/results/{record}/decision", other="The fleet's")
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
    submit(client, "/", f"/results/{record}/diagnosis", diagnosis="healthy", basis="scan")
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


def standing(client, record):
    return client.get(f"/results/{record}").text.partition('id="standing"')[2].partition("</section>")[0]


def test_the_page_opens_with_what_stands_and_who_said_so(programme, device, record, client):
    programme.gather(device)
    opened = form_version(client, record)
    submit(client, "/", f"/results/{record}/decision", other="The page's")
    version = form_version(client, record)
    both_sides(programme, device)
    assert form_version(client, record) == version != opened  # a delivery is no news
    device.amend(record, "--decision", "Second look")
    programme.gather(device)
    assert "Second look" in standing(client, record) and "OP, on the device" in standing(client, record)
    history = client.get(f"/results/{record}").text.partition('id="history"')[2]
    assert history.index("Second look") < history.index("The page")


@pytest.mark.parametrize(
    ("form", "fields"),
    [("decision", {"other": "Mine"}), ("diagnosis", {"diagnosis": "early", "basis": "Mine"})],
)
def test_a_stale_form_records_nothing_and_shows_what_changed(programme, device, record, client, form, fields):
    def refused():
        before = programme.dump()
        response = submit(client, "/", f"/results/{record}/{form}", version=version, **fields)
        assert response.status_code == 409 and programme.dump() == before
        return response.text

    programme.gather(device)
    version = form_version(client, record)
    submit(client, "/", f"/results/{record}/diagnosis", diagnosis="advanced", basis="biopsy")
    assert "Confirmed diagnosis: advanced" in refused() and 'value="Mine"' in refused()
    version = form_version(client, record)
    device.amend(record, "--void")
    programme.gather(device)
    assert "test made void" in refused()
    version = form_version(client, record)
    assert "The test is void" in refused()


@pytest.mark.parametrize(
    ("form", "fields"),
    [("decision", {"other": "Mine"}), ("diagnosis", {"diagnosis": "early", "basis": "Mine"})],
)
def test_a_double_click_counts_once_and_is_not_called_unsent(programme, device, record, client, form, fields):
    programme.gather(device)
    version, dumps = form_version(client, record), []
    for _ in range(2):
        assert submit(client, "/", f"/results/{record}/{form}", version=version, **fields).status_code == 303
        dumps.append(programme.dump())
    assert dumps[0] == dumps[1]


@pytest.mark.parametrize("earlier", [None, "Repeat the test"])
def test_a_retracted_diagnosis_leaves_things_as_they_were(programme, device, record, client, earlier):
    programme.gather(device)
    if earlier:
        device.amend(record, "--decision", earlier)
        programme.gather(device)
    long = "A long diagnosis, " * 8 + "in full"
    submit(client, "/", f"/results/{record}/diagnosis", diagnosis=long, new_class=long, basis="scan")
    assert (
        both_sides(programme, device)[1].endswith("… (confirmed)")
        and programme.results()[0]["diagnosis"] == long
    )
    submit(client, "/", f"/results/{record}/diagnosis", retract="", reason="wrong slide")
    assert both_sides(programme, device) == (earlier, earlier)
    assert queues(client, record) == ["decided" if earlier else "referred"]
    assert programme.results()[0]["decided_by"] == (earlier and "OP")


@pytest.mark.parametrize("loss", ["new card", "revoked"])
def test_a_decision_that_cannot_arrive_is_not_called_delivered(programme, device, record, client, loss):
    programme.gather(device)
    submit(client, "/", f"/results/{record}/decision", other="Urgent")
    if loss == "revoked":
        programme.do("revoke", "Clinic")
    else:
        successor = programme.enrol("Clinic", "--replace")
        for _ in range(2):
            programme.gather(successor)
    assert "Not delivered" in standing(client, record) and record in client.get("/").text
    submit(client, "/", f"/results/{record}/told", how="Phoned the nurse")
    assert "told another way" in standing(client, record) and record not in client.get("/").text


def test_a_decision_sent_after_the_login_expired_is_kept_for_another_try(programme, device, record, client):
    programme.gather(device)
    form = {
        "form_token": form_token(client, "/"),
        "version": form_version(client, record),
        "other": "Seems & early",
    }
    programme.do("user", "rev")  # ends the session
    login = client.post(f"/results/{record}/decision", data=form).location
    assert "Not sent" in client.get(login).text
    back = submit(client, login, login, name="rev", password=PASSWORD).location
    assert back.startswith(f"/results/{record}?") and programme.results()[0]["decision"] is None
    assert "Not sent" in client.get(back).text and 'value="Seems &amp; early"' in client.get(back).text
    # Other tabs still hold the forms from before that login.
    assert client.post(f"/results/{record}/decision", data=form).location == back
    assert client.post("/login?next=//other.example", data=form).location == "/"
