"""What release 0.2.0 stored, from simulated samples, and what its own commands printed for it.

`north` has a model, every outcome, calibrations, controls and amendments. `south` only collects. Both gave out the
code P-001, which has an imported diagnosis, and both have unsent results. `stick` holds a decision for north and a
result from south. `spare.enrolment` has not been used. The fleet's secrets are those of tests.fleet.programme.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import psycopg

FOLDER = Path(__file__).with_name("0.2.0")
PRINTED = json.loads((FOLDER / "printed.json").read_text())  # by command, as run in the unpacked folder
_TABLES = ("settings", "devices", "releases", "events", "samples", "results", "reviews", "users", "sessions")


def unpack(folder):
    """Writes `north`, `south`, `fleet`, `stick` and `spare.enrolment` into the folder, and returns it."""
    with tarfile.open(FOLDER / "stored.tar.xz") as archive:
        archive.extractall(folder, filter="tar")
    return folder


def move_to_postgresql(fleet, url):
    """Puts an unpacked fleet, not yet opened, into an empty database, in the tables that 0.2.0 made there."""
    with closing(sqlite3.connect(fleet / "fleet.db")) as source, psycopg.connect(url) as target:
        target.execute((FOLDER / "postgresql.sql").read_text())
        for table in _TABLES:
            rows = source.execute(f"SELECT * FROM {table}")
            columns = [column[0] for column in rows.description]
            with target.cursor().copy(f"COPY public.{table} ({', '.join(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            if "number" in columns:
                target.execute(f"SELECT setval('public.{table}_number_seq', max(number)) FROM public.{table}")
    (fleet / "fleet.db").unlink()
    mark = fleet / "fleet.json"
    mark.write_text(json.dumps(json.loads(mark.read_text()) | {"database": url}))
