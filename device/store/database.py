"""The SQLite file: its schema, how it is opened, and what its errors mean."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from device.errors import DeviceError
from device.state_folder import PRIVATE_FILE
from models.errors import InputError
from models.io.files import sync_folder

SCHEMA_VERSION = 1
BUSY_TIMEOUT_S = 20
READ_SCHEMA = "SELECT name, sql FROM sqlite_master ORDER BY name"

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, time TEXT NOT NULL,
    clock_trusted INTEGER NOT NULL, details TEXT NOT NULL, previous BLOB NOT NULL, hash BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS by_kind ON events (kind);
CREATE INDEX IF NOT EXISTS by_subject ON events (json_extract(details, '$.subject')) WHERE kind = 'record';
CREATE INDEX IF NOT EXISTS by_lot ON events (json_extract(details, '$.lot'))
    WHERE kind = 'record' AND json_extract(details, '$.expiry') IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_amended ON events (json_extract(details, '$.record')) WHERE kind = 'amendment';
CREATE TABLE IF NOT EXISTS unsent (sequence INTEGER PRIMARY KEY, is_record INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS clock (
    only INTEGER PRIMARY KEY, latest REAL NOT NULL, monotonic REAL NOT NULL, latest_trusted REAL NOT NULL,
    CHECK (only = 1 AND min(latest, latest_trusted, monotonic) >= 0
        AND max(latest, latest_trusted, monotonic) < 1e11)
);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_TRANSIENT = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_NOMEM,
}


class StoreDamaged(DeviceError):
    def __init__(self, path: Path, cause: str) -> None:
        self.problem = f"{path}: the store is damaged ({cause})"
        super().__init__(f"{self.problem}; run `breathprint verify`", "store_damaged")


def connect(path: Path) -> sqlite3.Connection:
    """Creates the database if there is none. Raises DeviceError, or InputError for a newer schema."""
    if not path.exists():
        # SQLite gives its journal files the mode of this one.
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, PRIVATE_FILE))
        sync_folder(path.parent)
    with translated_errors(path):
        connection = sqlite3.connect(path, BUSY_TIMEOUT_S, isolation_level=None)
        try:
            connection.execute("PRAGMA synchronous = FULL")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA_VERSION:
                raise InputError(
                    f"{path}: it has the newer store format {version}, and this version reads {SCHEMA_VERSION}; "
                    "upgrade Breathprint",
                    "newer_format",
                )
            if not version:
                # With a write-ahead log, a slow reader of `results` never holds up a test.
                connection.execute("PRAGMA journal_mode = WAL")
                connection.executescript(_SCHEMA)
        except BaseException:
            connection.close()
            raise
    return connection


def expected_schema() -> list[Any]:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(_SCHEMA)
        return connection.execute(READ_SCHEMA).fetchall()


@contextmanager
def translated_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _TRANSIENT:
            raise DeviceError(f"{path}: cannot use the store ({error})", "store_failed") from error
        raise StoreDamaged(path, str(error)) from error
