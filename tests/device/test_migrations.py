import json
import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import date
from itertools import count

import pytest

from device.state_folder import StateFolder
from device.store import Store, database
from device.store.migrations import MIGRATIONS
from device.store.records import all_records, all_records_as_json, amend, find_record, subject_records
from device.store.verify import rebuild_store, verify_store
from models.errors import InputError
from models.records.stored import Changes, StoredRecord
from tests.device.stored import record_details
from tests.releases.stored import unpack


@pytest.fixture
def released(tmp_path):
    return StateFolder(unpack(tmp_path) / "north")


def read(state, sql):
    with closing(sqlite3.connect(state.database)) as connection, connection:
        return connection.execute(sql).fetchall()


def trail(state):
    return [read(state, f"SELECT * FROM {table}") for table in ("events", "unsent", "clock")]


def test_a_released_store_is_migrated_with_its_trail_untouched(released):
    before = trail(released)
    assert read(released, "PRAGMA user_version") == [(1,)]
    assert verify_store(released) == []
    assert read(released, "PRAGMA user_version") == [(len(MIGRATIONS),)]
    assert trail(released) == before
    with Store(released) as store:
        records = list(all_records(store))
        typed = [json.loads(json.dumps(record.to_json())) for record in records]
        assert list(map(json.loads, all_records_as_json(store))) == typed
        for record in records:
            assert record in subject_records(store, record.subject.lower())


def open_until_killed(state, statements):
    """Dies as the next statement starts. With a cache of one page, the unfinished migration is on disk by then."""
    connect, started = sqlite3.connect, count()

    def connect_doomed(*args, **options):
        connection = connect(*args, **options)
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(
            lambda _: next(started) == statements and os.kill(os.getpid(), signal.SIGKILL)
        )
        return connection

    sqlite3.connect = connect_doomed
    Store(state).close()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_statement_leaves_one_version_whole(released, tmp_path):
    before, schema = trail(released), read(released, database.READ_SCHEMA)
    for statements in count():
        copy = StateFolder(tmp_path / f"killed-{statements}")
        copy.path.mkdir()
        for path in released.path.glob("store.*"):
            shutil.copy(path, copy.path)
        child = multiprocessing.get_context("fork").Process(target=open_until_killed, args=(copy, statements))
        child.start()
        child.join()
        if child.exitcode != -signal.SIGKILL:
            break
        assert (read(copy, "PRAGMA user_version"), read(copy, database.READ_SCHEMA)) == ([(1,)], schema)
        assert verify_store(copy, samples=False) == []
        assert trail(copy) == before
    assert child.exitcode == 0
    assert statements > sum(map(len, MIGRATIONS[1:]))


def test_a_released_store_too_damaged_to_migrate_can_still_be_rebuilt(released):
    events = read(released, "SELECT id, details FROM events")
    data = bytearray(released.database.read_bytes())
    page = data.index(events[len(events) // 2][1].encode()[:900]) // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    released.database.write_bytes(data)
    assert "damaged" in verify_store(released)[0]
    assert 0 < rebuild_store(released, "T").missing < len(events) / 2
    assert verify_store(released) == []


class LaterRecord(StoredRecord, frozen=True, kw_only=True):
    humidity: float | None = None


def test_a_later_release_adds_a_field_and_a_migration_and_nothing_is_lost_either_way(released, monkeypatch):
    with Store(released) as store:
        before = list(all_records(store))
    step = ("CREATE INDEX by_humidity ON events (json_extract(details, '$.humidity'))",)
    with monkeypatch.context() as later:
        later.setattr(database, "MIGRATIONS", [*MIGRATIONS, step])
        with Store(released) as store:
            assert list(all_records(store)) == before
            assert {LaterRecord.from_text(event.text).humidity for event in store.events("record")} == {None}
            added = LaterRecord.from_json(record_details(humidity=0.4, expiry="2031-01-31"))
            event = store.append_text("record", added.to_text())
        assert verify_store(released) == []

    # This release does not guess at the later schema, and leaves it alone.
    written = trail(released)
    with pytest.raises(InputError, match="newer store format"):
        Store(released)
    assert trail(released) == written

    # But it reads, amends and passes on the later record, with the field that it does not know.
    with Store(StateFolder(released.path.with_name("earlier"))) as store:
        store.append_text(event.kind, event.text, event.id)
        amend(store, event.id, Changes(subject="S2"), by="OP", reason="a slip")
        record = find_record(store, event.id)
        assert (record.subject, record.expiry, record.to_json()["humidity"]) == ("S2", date(2031, 1, 31), 0.4)
        assert LaterRecord.from_text(store.unsent()[0].text) == added
