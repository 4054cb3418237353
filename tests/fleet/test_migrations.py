"""A fleet's database across upgrades: killed, raced, and with fields and tables that come later."""

import itertools
import json
import os
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Engine, MetaData, create_engine, event, inspect, select

from models.protocol.packets import TO_FLEET
from models.records import stored
from models.records.stored import CurrentRecord, StoredRecord
from tests.device.stored import record_details
from tests.fleet.postgresql import find_programs, postgresql
from tests.releases.stored import move_to_postgresql, unpack
from training.fleet.db import migrations, schema
from training.fleet.db.database import postgresql_url
from training.fleet.db.results import load_results
from training.fleet.folder import open_fleet


@pytest.fixture(params=["sqlite", "postgresql"])
def released(request, tmp_path):
    """A fleet as release 0.2.0 left it, and its database's URL."""
    path = unpack(tmp_path) / "fleet"
    if request.param == "sqlite":
        yield path, f"sqlite:///{path}/fleet.db"
        return
    with postgresql(find_programs() or pytest.skip("PostgreSQL is not installed")) as (url, _):
        move_to_postgresql(path, url)
        yield path, postgresql_url(url)


def contents(url):
    engine, found = create_engine(url), MetaData()
    with engine.connect() as connection:
        found.reflect(connection)
        rows = {name: connection.execute(select(table)).all() for name, table in found.tables.items()}
    engine.dispose()
    return rows


def open_and_close(path):
    with open_fleet(path):
        pass


def is_killed(path, step):
    """Opens the fleet in a child that dies before its statement number `step` that writes, or before its commit."""
    if not (child := os.fork()):
        steps = itertools.count()

        def count(_connection, _cursor=None, statement="COMMIT", *_):
            if not statement.lstrip().startswith(("SELECT", "PRAGMA")) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            event.listen(Engine, "before_cursor_execute", count)
            event.listen(Engine, "commit", count)
            open_and_close(path)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_upgrade_that_is_killed_at_any_write_changes_nothing(released):
    path, url = released
    before, step = contents(url), 0
    while is_killed(path, step):
        step += 1
        if step % 8 == 0:  # damage would last, so it need not be looked for each time
            assert contents(url) == before
    after = contents(url)
    assert step > 10 and after["settings"][0].schema_version == schema.VERSION
    for table, columns in (("results", ("id", "received", "decision")), ("reviews", ("id", "text"))):
        old, new = (
            {tuple(map(row._mapping.get, columns)) for row in rows[table]} for rows in (before, after)
        )
        assert old == new


def test_upgrades_that_start_at_once_end_with_the_tables_of_a_new_fleet(released):
    path, _ = released
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(open_and_close, [path] * 3))
    with open_fleet(path) as fleet, fleet.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.tables) == []


def test_a_database_that_is_up_to_date_does_not_load_alembic(programme):
    program = "import sys, pathlib, training.fleet.folder as f\nwith f.open_fleet(pathlib.Path(sys.argv[1])):"
    subprocess.run(
        [sys.executable, "-c", f"{program} sys.exit('alembic' in sys.modules)", programme.path], check=True
    )


def test_what_a_later_release_adds_is_listed_now_and_read_after_the_upgrade(
    programme, device, monkeypatch, tmp_path
):
    earlier = device.test("EARLIER")
    channel = device.channel()
    request = channel.open(TO_FLEET, device.packet()).message
    for sequence, details in enumerate(({"humidity": 0.4}, {"assay": "saliva"}), 100):
        text = json.dumps(record_details(f"S{sequence}", **details))
        stamp = {"id": str(uuid.uuid4()), "sequence": sequence, "text": text, "seal": "new"}
        request["events"].append(request["events"][-1] | stamp)
    request["status"]["battery"] = 0.9
    with programme.client("rev") as client:
        assert client.post("/device", data=channel.seal(TO_FLEET, request)).status_code == 200
        assert "cannot read" in client.get(f"/results/{stamp['id']}").text
    assert [(item["subject"], item["outcome"], item["label"]) for item in programme.results()] == [
        ("EARLIER", "result", "early"),
        ("S100", "result", "early"),
        ("S101", "unreadable", None),
    ]
    assert "1 that this version cannot read" in programme.do("status").stdout
    assert programme.device()["status"]["battery"] == 0.9
    assert programme.dump()["events"][-1].unknown == {"seal": "new"}

    class Later(StoredRecord, frozen=True, kw_only=True):
        assay: str
        humidity: float | None = None

    class LaterCurrent(CurrentRecord, frozen=True, kw_only=True):
        humidity: float | None = None

    (tmp_path / f"v{schema.VERSION + 1}_address.py").write_text(
        "from sqlalchemy import Column, Text\ndef upgrade(op): op.add_column('devices', Column('address', Text))"
    )
    monkeypatch.setattr(migrations, "__path__", [*migrations.__path__, str(tmp_path)])
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    monkeypatch.setattr(stored, "StoredRecord", Later)
    monkeypatch.setattr(stored, "CurrentRecord", LaterCurrent)
    with open_fleet(programme.path) as fleet, fleet.database.reading() as connection:
        assert "address" in [column["name"] for column in inspect(connection).get_columns("devices")]
        found = load_results(connection, schema.results.c.outcome == "result")
        records = [result.record for result in found]
    assert [(item.assay, item.humidity) for item in records] == [
        ("spectrum", None),
        ("spectrum", 0.4),
        ("saliva", None),
    ]
    assert records[0].id == earlier
