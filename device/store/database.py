"""The SQLite file: how it is opened and migrated, and what its errors mean."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from device.errors import DeviceError
from device.state_folder import PRIVATE_FILE
from device.store.lookups import fill_lookups
from device.store.migrations import MIGRATIONS
from models.errors import InputError
from models.io.files import sync_folder
from models.records.identity import code_key

BUSY_TIMEOUT_S = 20
READ_SCHEMA = "SELECT name, sql FROM sqlite_master ORDER BY name"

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


def connect(path: Path, *, migrate: bool = True) -> sqlite3.Connection:
    """Creates the database if there is none. Raises DeviceError, or InputError for a newer schema."""
    if not path.exists():
        # SQLite gives its journal files the mode of this one.
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, PRIVATE_FILE))
        sync_folder(path.parent)
    with translated_errors(path):
        connection = sqlite3.connect(path, BUSY_TIMEOUT_S, isolation_level=None)
        try:
            connection.execute("PRAGMA synchronous = FULL")
            if (version := _version(connection)) > len(MIGRATIONS):
                raise InputError(
                    f"{path}: it has the newer store format {version}, and this version reads {len(MIGRATIONS)}; "
                    "upgrade Breathprint",
                    "newer_format",
                )
            if not version:
                # With a write-ahead log, a slow reader of `results` never holds up a test.
                connection.execute("PRAGMA journal_mode = WAL")
            connection.create_function("code_key", 1, _key, deterministic=True)
            if migrate and version < len(MIGRATIONS):
                _migrate(connection)
        except BaseException:
            connection.close()
            raise
    return connection


def expected_schema() -> list[tuple[str, str]]:
    with closing(sqlite3.connect(":memory:")) as connection:
        for statement in chain(*MIGRATIONS):
            connection.execute(statement)
        return connection.execute(READ_SCHEMA).fetchall()


def _migrate(connection: sqlite3.Connection) -> None:
    """In one transaction, so a kill leaves the old version or the new one, whole."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if steps := MIGRATIONS[_version(connection) :]:  # another process may have got here first
            for statement in chain(*steps):
                connection.execute(statement)
            fill_lookups(connection, 1)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _key(code: object) -> str:
    return code_key(str(code))


@contextmanager
def translated_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _TRANSIENT:
            raise DeviceError(f"{path}: cannot use the store ({error})", "store_failed") from error
        raise StoreDamaged(path, str(error)) from error
