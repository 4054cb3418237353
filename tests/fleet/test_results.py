"""Results on their way to the fleet: exactly one copy, and nothing marked sent without a receipt."""

import errno
import http.client
import json
import os
import re
import shutil
import socket
import sqlite3
import uuid
import zlib
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from device.store import Store
from device.sync import outbox
from models.protocol import stick as stick_module
from models.protocol.packets import MAX_PACKET_BYTES, TO_DEVICE, TO_FLEET
from tests.device.stored import log_json, record_details
from tests.fleet.programme import Programme, served, serving, submit
from training.fleet.sync import intake


@pytest.fixture
def small_packets(monkeypatch):
    """One sample to a packet."""
    monkeypatch.setattr(outbox, "BATCH_BYTES", 2000)


def stored(programme):
    return [result["record"] for result in programme.results()]


def answering(status, body):
    def app(environ, start_response):
        request = environ["wsgi.input"].read()
        start_response(status, [("Content-Type", "text/html")])
        return [body(request)]

    return app


def test_a_reply_that_is_lost_leaves_one_copy(programme, device):
    records = [device.test(), device.test()]

    def store_then_drop(app):
        def answer(environ, start_response):
            app(environ, lambda *_: None)
            raise ConnectionResetError(errno.ECONNRESET, "dropped")

        return answer

    with programme.serving(store_then_drop) as url:
        assert "Nothing is lost" in device.do("sync", url, status=1).stderr
    assert (stored(programme), device.unsent()) == (records, 2)
    with programme.serving() as url:
        assert device.sync(url)["sent"] == 2
    assert (stored(programme), device.unsent()) == (records, 0)


def test_only_the_fleets_own_answer_is_a_receipt(programme, device):
    with programme.client() as client:
        earlier_reply = client.post("/device", data=device.packet()).data
    record = device.test()
    letter = {"time": 0, "serial": 0, "heard": 0, "decisions": [], "stored": [record]}
    impostor = replace(
        device.channel(), key_pairs=[device.channel().key_pairs[1]] * 2
    )  # has the enrolment file
    for body in (
        lambda request: b"<h1>Welcome to the hotel's network</h1>",
        lambda request: b"",
        lambda request: request,
        lambda request: earlier_reply,
        lambda request: impostor.seal(TO_DEVICE, letter, answering=request),
    ):
        with serving(answering("200 OK", body)) as url:
            assert "not the fleet's" in device.do("sync", url, status=1).stderr
    programme.visit()
    programme.on_stick("letters/*")[0].write_bytes(impostor.seal(TO_DEVICE, letter))
    assert device.sync(programme.stick)["sent"] == 0
    assert device.unsent() == 1
    assert "no address" in device.do("sync", status=2).stderr  # none of those was remembered


def test_a_database_that_fails_gives_no_receipt(programme, device):
    record = device.test()
    with closing(sqlite3.connect(programme.path / "fleet.db", isolation_level=None)) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON results BEGIN SELECT raise(ABORT, 'disk is full'); END"
        )
        before = programme.dump()
        with programme.serving() as url:
            assert "503" in device.do("sync", url, status=1).stderr
        device.sync(programme.stick)
        assert "disk is full" in programme.do("stick", programme.stick, status=1).stderr
        assert (device.sync(programme.stick)["unsent"], programme.dump()) == (1, before)
        database.execute("DROP TRIGGER full")
    programme.visit()
    assert (device.sync(programme.stick)["sent"], stored(programme)) == (1, [record])


def test_strangers_and_replays_change_nothing_and_see_nothing(programme, device, tmp_path, monkeypatch):
    revoked, stranger = programme.enrol("Lost"), Programme(tmp_path / "other").enrol()
    programme.publish("one")
    for member in (device, revoked, stranger):
        member.test("SECRET-SUBJECT")
    programme.do("revoke", "lost")
    disguised = replace(stranger.channel(), address=device.channel().address)
    fetch = {"kind": "fetch", "name": "metadata/timestamp.json", "offset": 0}
    packet = device.packet()
    with programme.client() as client:
        assert client.post("/device", data=packet).status_code == 200
        before = programme.dump()
        monkeypatch.setattr(intake, "now_text", lambda: "2099-01-01T00:00:00+00:00")
        for refused in (
            b"",
            revoked.packet(),
            stranger.packet(),
            *(
                channel.seal(TO_FLEET, fetch)
                for channel in (revoked.channel(), stranger.channel(), disguised)
            ),
            replace(device.channel(), address=device.channel().address._replace(key_number=9)).seal(
                TO_FLEET, fetch
            ),
            device.channel().seal(TO_FLEET, fetch | {"name": "metadata/../../keys/exchange.json"}),
        ):
            response = client.post("/device", data=refused)
            assert (response.status_code, response.data) == (403, b"")
        replayed = client.post("/device", data=packet).data
        assert not re.search(rb"SECRET|stored", replayed)
        for path in ("/repository/metadata/timestamp.json", "/metadata/timestamp.json", "/device"):
            assert client.get(path).location.startswith("/login")
    with programme.serving() as url:
        assert "may be revoked" in revoked.do("sync", url, status=1).stderr
    revoked.sync(programme.stick)
    assert "Lost, which is revoked" in programme.visit()["refused"][0]
    assert programme.dump() == before and revoked.unsent() == 1


def test_an_oversized_packet_is_refused_unread(programme, device):
    before, packet = programme.dump(), device.packet()
    with (
        programme.serving() as url,
        closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection,
    ):
        connection.request("POST", "/device", packet, {"Content-Length": str(MAX_PACKET_BYTES + 1)})
        assert connection.getresponse().status == 413
    device.sync(programme.stick)
    os.truncate(programme.on_stick("packets/*")[0], MAX_PACKET_BYTES + 1)
    assert "at most 64 MB" in programme.visit()["refused"][0]
    assert programme.dump() == before


def test_an_upload_that_is_cut_short_changes_nothing(programme, device):
    device.test()
    before, packet = programme.dump(), device.packet()
    with served(programme.path) as (url, _):
        for size in (10, len(packet) // 2):
            with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
                connection.request("POST", "/device", packet[:size], {"Content-Length": str(len(packet))})
                connection.sock.shutdown(socket.SHUT_WR)
                assert connection.getresponse().status in (400, 403)
        assert programme.dump() == before
        assert device.sync(url)["sent"] == 1


def test_results_leave_a_device_whose_disk_is_full(programme, device, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    record = device.test()
    programme.publish("one")
    programme.visit()
    for module in ("device.updates.activation", "device.updates.notes", "models.protocol.enrolment"):
        monkeypatch.setattr(f"{module}.write_atomically", refuse)
    assert "No space" in device.sync(programme.stick, status=1)["problems"][0]
    programme.visit()
    assert stored(programme) == [record]


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


def test_an_odd_record_is_kept_and_breaks_no_page_or_export(programme, device):
    channel = device.channel()
    report = channel.open(TO_FLEET, device.packet()).message

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(sorted(record_details())), JSON)
    def send(name, value):
        identity = str(uuid.uuid4())
        event = report["events"][0] | {
            "id": identity,
            "kind": "record",
            "text": json.dumps(record_details(**{"subject": "S"} | {name: value})),
        }
        packet = channel.seal(TO_FLEET, report | {"events": [event]}, [b"not a sample"])
        reply = client.post("/device", data=packet).data
        assert channel.open(TO_DEVICE, reply, answering=packet).message["stored"] == [identity]
        assert client.get(f"/results/{identity}").status_code == 200

    with programme.client("rev") as client:
        send()
        for page in ("/", "/devices", "/review", "/rates", "/performance", "/trail?name=Clinic"):
            assert client.get(page).status_code == 200
        assert "unreadable" in client.get("/trail?name=Clinic").text
    json.loads(programme.do("export", "--fhir").stdout)
    programme.do("export")


def test_an_address_comes_from_the_fleet_or_from_a_sync_that_worked(programme, device):
    with programme.serving() as url:
        device.sync(url)
        device.test()
        assert device.sync()["sent"] == 1
    with programme.serving() as moved:
        programme.do("renew", "--url", moved)
        programme.visit()
        device.sync(programme.stick)
        for member in (device, programme.enrol("New")):
            member.test()
            assert member.sync()["sent"] == 1
    for bad in ("ftp://127.0.0.1", "http://", "http://127.0.0.1:port", "http://a b"):
        assert "not an address" in device.do("sync", bad, status=2).stderr


def test_everything_can_be_sent_again_to_a_fleet_restored_from_a_backup(programme, device, tmp_path):
    backup = shutil.copytree(programme.path, tmp_path / "backup")
    records = [device.test(), device.test()]
    with programme.serving() as url:
        device.sync(url)
    shutil.rmtree(programme.path)
    backup.rename(programme.path)
    with programme.serving() as url:
        device.sync(url, "--all")
        device.sync(url, "--all")
    assert stored(programme) == records


def test_a_record_whose_sample_is_lost_still_arrives(programme, device):
    record = device.test()
    shutil.rmtree(device.state.samples)
    programme.gather(device)
    with programme.client("rev") as client:
        assert "did not reach the fleet" in client.get(f"/results/{record}").text


def test_one_stick_serves_many_devices_and_any_stick_carries_receipts(programme, small_packets, tmp_path):
    members = [programme.enrol(f"Site {number}") for number in range(3)]
    records = [member.test() for member in members for _ in range(3)]
    for member in members:
        assert member.sync(programme.stick)["carried"] == 3
    size = sum(path.stat().st_size for path in programme.on_stick("packets/*"))
    assert members[0].sync(programme.stick)["carried"] == 3
    assert sum(path.stat().st_size for path in programme.on_stick("packets/*")) < size + 1000
    copy = shutil.copytree(programme.stick, tmp_path / "copy")
    assert programme.visit()["results"] == 9
    assert programme.visit(copy)["results"] == programme.visit()["results"] == 0
    programme.visit(tmp_path / "blank")
    for member, stick in zip(members, (programme.stick, copy, tmp_path / "blank"), strict=True):
        assert (member.sync(stick)["sent"], member.unsent()) == (3, 0)
    assert sorted(stored(programme)) == sorted(records)


def test_the_same_bytes_travel_by_either_route(programme, device):
    record = device.test()
    device.sync(programme.stick)
    with programme.client() as client:
        client.post("/device", data=programme.on_stick("packets/*")[0].read_bytes())
    assert stored(programme) == [record]


def test_a_lost_stick_reveals_nothing_and_its_names_suit_fat(programme):
    device = programme.enrol("Kisumu", "--group", "Lakeside")
    model = programme.publish("one", "--group", "Lakeside")
    record = device.test("SUBJECT-77", operator="NURSE-9")
    programme.gather(device)
    with programme.client("rev") as client:
        submit(client, "/", f"/results/{record}/decision", other="Seems early")
    programme.visit()
    device.test("SUBJECT-78")
    device.sync(programme.stick)
    secrets = [
        "Kisumu",
        "Lakeside",
        "SUBJECT-7",
        "NURSE-9",
        "Seems early",
        "spectrum",
        "manifest",
        model,
        record,
    ]
    files = [path for path in programme.stick.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".model", ".assignments", ".letter", ".packet"}
    for path in files:
        name, data = str(path.relative_to(programme.stick)), path.read_bytes()
        assert re.fullmatch(r"[a-z0-9./-]{1,200}", name) and not path.is_symlink()
        assert not [word for word in secrets if word.encode() in name.encode() + data]
        if path.suffix in (".model", ".packet"):
            assert len(zlib.compress(data)) > len(data) * 0.99


def test_junk_and_other_peoples_files_are_left_alone(programme, device, tmp_path):
    other = Programme(tmp_path / "other")
    theirs = other.enrol()
    theirs.test()
    theirs.sync(programme.stick)
    record = device.test()
    device.sync(programme.stick)
    own = device.channel().address.device
    (packet,) = programme.on_stick(f"packets/{own}*")
    junk = [
        programme.stick / "holiday.jpg",
        packet.with_name(f"._{packet.name}"),
        packet.with_name("Thumbs.db"),
    ]
    for path in junk:
        path.write_bytes(b"junk")
    os.mkfifo(packet.with_name(f"{own}-1-00000000.packet"))
    packet.with_name(f"{own}-2-00000000.packet").mkdir()
    assert len(programme.visit()["refused"]) == 2
    assert (device.sync(programme.stick)["sent"], stored(programme)) == (1, [record])
    assert all(path.read_bytes() == b"junk" for path in junk)
    assert other.visit(programme.stick)["results"] == 1


def test_a_link_on_the_stick_leads_nowhere(programme, device, tmp_path):
    (tmp_path / "private").mkdir()
    (programme.stick / "breathprint").symlink_to(tmp_path / "private")
    assert "should be a folder" in device.do("sync", programme.stick, status=2).stderr
    programme.do("stick", programme.stick, status=2)
    assert not list((tmp_path / "private").iterdir())
    assert "mounted" in device.do("sync", tmp_path / "nowhere", status=2).stderr


def test_a_stick_pulled_out_mid_write_loses_nothing(programme, device, small_packets):
    records = [device.test() for _ in range(3)]
    device.sync(programme.stick)
    first = programme.on_stick("packets/*")[0]
    os.truncate(first, 500)
    first.with_name(".half.1.part").write_bytes(b"half")
    visit = programme.visit()
    assert (visit["results"], len(visit["refused"])) == (2, 1)
    os.truncate(programme.on_stick("letters/*")[0], 30)
    assert device.sync(programme.stick)["sent"] == 0
    assert programme.visit()["refused"] == []
    assert (device.sync(programme.stick)["sent"], sorted(stored(programme))) == (3, sorted(records))
    assert not programme.on_stick("*/.*")


def test_a_full_stick_carries_what_fits(programme, device, small_packets, monkeypatch):
    records = [device.test() for _ in range(8)]
    write = stick_module.write_atomically

    def write_within_room(path, data):
        if (
            len(data) + sum(item.stat().st_size for item in programme.stick.rglob("*") if item.is_file())
            > 30_000
        ):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(path, data)

    monkeypatch.setattr(stick_module, "write_atomically", write_within_room)
    outcome = device.sync(programme.stick, status=1)
    assert 0 < outcome["carried"] < 8 and "No space" in outcome["problems"][0]
    programme.publish("too large")
    assert programme.visit(status=1)["results"] == outcome["carried"]
    for _ in range(4):
        device.sync(programme.stick, status=None)
        programme.visit(status=1)
    assert (stored(programme), device.unsent()) == (records, 0)


def test_corrections_apply_in_any_order_and_only_from_the_records_own_device(
    programme, device, small_packets
):
    other = programme.enrol("Other")
    record = device.test("WRONG")
    device.amend(record, "--subject", "STILL-WRONG", "--void")
    device.amend(record, "--subject", "RIGHT", "--lot", "L2", "--restore")
    device.sync(programme.stick)
    with programme.client() as client:
        for path in reversed(programme.on_stick("packets/*")):
            client.post("/device", data=path.read_bytes())
    with Store(other.state) as store:
        log_json(
            store,
            "amendment",
            {
                "record": record,
                "changes": {"subject": "THEIRS", "void": True},
                "was": {},
                "by": "OP",
                "reason": "-",
            },
        )
    programme.gather(other)
    (result,) = programme.results()
    assert [result[name] for name in ("subject", "lot", "void", "amended")] == ["RIGHT", "L2", False, True]


def test_the_newest_decision_stands_when_sticks_cross(programme, device, tmp_path):
    record = device.test()
    programme.gather(device)
    with programme.client("rev") as client:
        for text, stick in (("First thought", tmp_path / "slow"), ("Second thought", programme.stick)):
            submit(client, "/", f"/results/{record}/decision", other=text)
            programme.visit(stick)
        assert "on its way" in client.get(f"/results/{record}").text
        assert device.sync(programme.stick)["decisions"] == 2
        assert device.sync(tmp_path / "slow")["decisions"] == 0
        programme.visit()
        assert "on its way" not in client.get(f"/results/{record}").text
    (kept,) = device.records()
    assert (kept["decision"], kept["label"], kept["amendments"][-1]["by"]) == (
        "Second thought",
        "early",
        "rev",
    )


def test_a_replaced_device_keeps_its_name_and_history(programme, device):
    record = device.test()
    programme.gather(device)
    with programme.client("rev") as client:
        submit(client, "/", f"/results/{record}/decision", other="Too late")
    programme.do("revoke", "Clinic")
    successor = programme.enrol("clinic", "--replace")
    later = successor.test()
    with programme.serving() as url:
        device.do("sync", url, status=1)
        successor.sync(url)
    assert (stored(programme), programme.device()["counts"]["tests"]) == ([record, later], 2)
    assert [review.awaited_by for review in programme.dump()["reviews"]] == [None]


def test_what_is_sent_again_stays_on_the_stick_until_the_host_takes_it(programme, device, tmp_path):
    backup = shutil.copytree(programme.path, tmp_path / "backup")
    records = [device.test(), device.test()]
    programme.gather(device)
    shutil.rmtree(programme.path)
    backup.rename(programme.path)
    for _ in range(2):
        device.sync(programme.stick, "--all")
    assert len(programme.on_stick("packets/*")) == 1
    device.sync(programme.stick)  # as the daemon does when the stick is plugged in again
    programme.visit()
    assert stored(programme) == records
