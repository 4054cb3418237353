import csv
import hashlib
import io
import json
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from device.errors import DeviceError
from device.store import Store
from device.store.records import all_records, amend, subject_records
from device.store.verify import verify_store
from models.errors import InputError
from models.records.event import RECORD
from models.records.stored import Changes, StoredRecord
from tests.device.running import json_lines
from tests.device.stored import add_records, log_json, record_details

FLIPS = 200


@pytest.fixture
def events(state):
    with Store(state) as store:
        return add_records(store, 40)


def tamper(state, sql):
    with closing(sqlite3.connect(state.database)) as connection, connection:
        connection.execute(sql)


def test_the_chain_can_be_checked_from_the_documented_recipe(state, events):
    previous = bytes(32)
    with closing(sqlite3.connect(state.database)) as connection:
        rows = connection.execute("SELECT * FROM events ORDER BY sequence").fetchall()
    for *fields, stored_previous, stored_hash in rows:
        assert stored_previous == previous
        previous = hashlib.sha256(previous + "\n".join(map(str, fields)).encode()).digest()
        assert stored_hash == previous
    assert len(rows) == 40


def test_commits_are_synchronous_and_files_private(state, events):
    with Store(state) as store:
        assert next(store.query("PRAGMA synchronous")) == (2,)
        assert not [path for path in (state.path, *state.path.rglob("*")) if path.stat().st_mode & 0o077]


def test_writers_in_parallel_keep_one_chain(state, events):
    def write(_):
        with Store(state) as store:
            for _ in range(15):
                log_json(store, RECORD, record_details())

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    assert verify_store(state) == []
    with Store(state) as store:
        assert [record.sequence for record in all_records(store)] == list(range(1, 86))


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        (
            "UPDATE events SET details = replace(details, 'early', 'healthy') WHERE sequence = 7",
            "event 7 does not",
        ),
        ("UPDATE events SET time = '2020' WHERE sequence = 9", "event 9 does not"),
        ("UPDATE subjects SET key = 'other' WHERE record = 3", "table of subjects"),
        ("DELETE FROM events WHERE sequence = 1", "before number 2 were removed"),
        ("DELETE FROM events WHERE sequence = 20", "before number 21 were removed"),
        ("DELETE FROM events WHERE sequence > 38", "up to number 40, are missing"),
    ],
)
def test_verify_names_what_was_changed(state, events, breathprint, sql, problem):
    assert verify_store(state) == []
    tamper(state, sql)
    assert problem in breathprint("verify", "--state", state.path, status=1).stdout


@pytest.mark.parametrize("form", [[], ["--json"], ["--csv"]])
@pytest.mark.parametrize("was", ["early", "Bands", "{"])
def test_a_changed_record_is_never_printed(state, events, breathprint, form, was):
    tamper(state, f"UPDATE events SET details = replace(details, '{was}', 'forged') WHERE sequence = 7")
    done = breathprint("results", "--state", state.path, *form, status=1)
    assert events[0].id[:8] in done.stdout and events[6].id[:8] not in done.stdout
    assert "damaged" in done.stderr


def test_a_lost_or_changed_raw_sample_is_named(state, events):
    first, second = sorted(state.samples.rglob("*.sample"))[:2]
    first.unlink()
    second.write_bytes(b"other")
    problems = "\n".join(verify_store(state))
    assert first.name in problems
    assert second.name in problems


@pytest.mark.parametrize("loss", ["deleted", "emptied"])
def test_a_lost_database_is_never_an_empty_store(state, events, loss):
    state.database.unlink() if loss == "deleted" else state.database.write_bytes(b"")
    with pytest.raises(DeviceError, match="missing or empty"):
        Store(state)


def test_nothing_is_appended_to_a_trail_that_lost_its_end(state, events):
    tamper(state, "DELETE FROM events WHERE sequence = 40")
    with Store(state) as store, pytest.raises(DeviceError, match="missing"):
        log_json(store, "started", {})


def test_rebuilding_keeps_the_damaged_file_and_saves_the_other_pages(state, events, breathprint):
    data = bytearray(state.database.read_bytes())
    page = data.index(b'"subject": "S20"') // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    state.database.write_bytes(data)
    (report,) = json_lines(breathprint("verify", "--state", state.path, "--rebuild", "--json"))
    assert (state.path / report["rebuilt"]["kept_in"] / "store.db").read_bytes() == data
    saved = {record["id"] for record in json_lines(breathprint("results", "--state", state.path, "--json"))}
    assert saved == {event.id for event in events if event.text.encode() in data}
    assert 30 <= len(saved) == 40 - report["rebuilt"]["missing"] < 40


def test_a_newer_store_is_refused_untouched(state, events, breathprint):
    tamper(state, "PRAGMA user_version = 99")
    before = state.database.read_bytes()
    for command in (["results"], ["verify", "--rebuild"]):
        assert "newer store format" in breathprint(*command, "--state", state.path, status=2).stderr
    assert state.database.read_bytes() == before


def test_a_mistyped_state_folder_is_not_an_empty_list(state, breathprint):
    assert "no store" in breathprint("results", "--state", state.path, status=2).stderr
    assert not state.path.exists()


def test_only_a_receipt_marks_an_event_sent(state, events):
    with Store(state) as store:
        control = log_json(store, "control", {"assay": "filter"})
        assert store.count_unsent() == 40
        assert store.sample(store.unsent(limit=1)[0]) == b"raw 0"
        store.mark_sent([event.id for event in events[1:]] + ["unknown"])
        assert store.unsent() == [events[0], control]
        assert store.unsent(after=1) == [control]
        assert store.count_unsent() == 1


def test_an_amendment_corrects_what_is_shown_and_keeps_the_original(state, events, breathprint):
    who = ("--state", state.path, "--operator", "OP2", "--reason", "wrong wristband")
    breathprint("amend", events[3].id[:8].upper(), *who, "--subject", "S5")
    record = json_lines(breathprint("results", "--state", state.path, "--json"))[3]
    assert (record["subject"], record["amendments"][0]["was"]) == ("S5", {"subject": "S3"})
    assert "wrong wristband" in breathprint("audit", "--state", state.path).stdout
    for unknown in ("0" * 8, "typed in Latin-1: \udce9"):
        assert "no record" in breathprint("amend", unknown, *who, "--void", status=2).stderr
    with Store(state) as store:
        assert store.find(events[3].id) == events[3]
        assert [record.id for record in subject_records(store, "s 5")] == [events[3].id, events[5].id]
        assert list(subject_records(store, "S3")) == []


def test_a_decision_is_added_once_and_the_label_never_changes(state, events, breathprint):
    with Store(state) as store:
        for _ in range(2):
            amend(store, events[-1].id, Changes(decision="benign"), by="R1", reason="review", event_id="d1")
    (record,) = json_lines(breathprint("results", "--state", state.path, "--json", "--last", 1))
    assert (record["label"], record["decision"], len(record["amendments"])) == ("early", "benign", 1)
    assert "[reviewer: benign]" in breathprint("results", "--state", state.path, "--subject", "S39").stdout


def test_the_three_listings_agree_and_text_stays_text(state, events, breathprint):
    with Store(state) as store:
        log_json(store, RECORD, record_details('=1+1,"é"', finding="negative"))
        store.append(StoredRecord.from_json(record_details(finding="negative", label=None, added_later=[1])))
        log_json(store, RECORD, record_details(label="\x9b2Jx", probabilities={"\x9b2Jx": 1.0}))
        expected = [json.loads(json.dumps(record.to_json())) for record in all_records(store)]
    assert json_lines(breathprint("results", "--state", state.path, "--json")) == expected
    rows = list(csv.DictReader(io.StringIO(breathprint("results", "--state", state.path, "--csv").stdout)))
    assert [row["id"] for row in rows] == [record["id"] for record in expected]
    assert [json.loads(row["probabilities"]) for row in rows] == [item["probabilities"] for item in expected]
    assert (rows[-2]["finding"], rows[-2]["label"]) == ("negative", "")
    assert rows[-3]["subject"] == '\'=1+1,"é"'
    lines = breathprint("results", "--state", state.path).stdout
    assert lines.count("[simulated]") == 43
    assert "\x9b" not in lines
    assert lines.endswith("(p = 0.999) [simulated]\n")
    assert "negative: " in lines.splitlines()[-3] and "(p =" not in lines.splitlines()[-3]
    assert breathprint("audit", "--state", state.path).stdout.count("[simulated]") == 43


def test_any_changed_byte_is_detected_or_changes_no_record(state, events):
    with Store(state) as store:
        expected = list(all_records(store))
    original, chance, detected = state.database.read_bytes(), random.Random(1), 0
    in_use = [at for at, byte in enumerate(original) if byte]
    for at in chance.sample(in_use, FLIPS) + list(range(100)):
        data = bytearray(original)
        data[at] ^= 1 << chance.randrange(8)
        state.database.write_bytes(data)
        try:
            problems = verify_store(state, samples=False)
        except (DeviceError, InputError):  # it now reads as a newer format, or as read-only
            continue
        detected += bool(problems)
        if not problems:
            with Store(state) as store:
                assert list(all_records(store)) == expected, at
                assert store.clock.now() and store.count_unsent() == 40, at
    assert detected > FLIPS * 0.9
