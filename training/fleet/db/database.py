"""SQLite or PostgreSQL, set up so that a commit is on disk when it returns."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import click
from sqlalchemy import URL, Connection, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from models.errors import InputError
from models.io.console import printable

BUSY_TIMEOUT_S = 50
_BATCH = 1000  # values in one IN clause

T = TypeVar("T")


class DatabaseError(click.ClickException):
    """The database is unreachable, full or damaged. Commands print it and exit with status 1."""


class Database:
    def __init__(self, url: URL) -> None:
        self._is_sqlite = url.get_backend_name() == "sqlite"
        # Threads that queue here are served in turn, which SQLite's own polling does not promise.
        self._writer = threading.Lock() if self._is_sqlite else nullcontext()
        try:
            # Parameters are subjects' codes and samples, which do not belong in a log.
            self._engine = create_engine(url, hide_parameters=True, pool_pre_ping=not self._is_sqlite)
        except ImportError as error:
            raise InputError("PostgreSQL needs the postgres extra: pip install '.[lab,postgres]'") from error
        event.listen(self._engine, "connect", _prepare_sqlite if self._is_sqlite else _prepare_postgresql)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            cause = printable(str(error.orig).partition("\n")[0])
            raise DatabaseError(f"cannot use the fleet's database: {cause}") from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction."""
        with self._writer, self.reading() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()


def postgresql_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("the database's URL must be of the form postgresql://USER:PASSWORD@HOST/NAME")
    return url.set(drivername="postgresql+psycopg")


def insert_new(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Leaves out the rows whose key is already there."""
    if rows:
        insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
        connection.execute(insert(table).on_conflict_do_nothing(), rows)


def in_batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[at : at + _BATCH] for at in range(0, len(items), _BATCH))


def now_text(ahead: timedelta = timedelta()) -> str:
    return (datetime.now(UTC) + ahead).isoformat(timespec="seconds")


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `writing` begins each transaction itself
    for pragma in (f"busy_timeout = {BUSY_TIMEOUT_S * 1000}", "journal_mode = WAL", "synchronous = FULL"):
        connection.execute(f"PRAGMA {pragma}")


def _prepare_postgresql(connection: Any, _record: object) -> None:
    """A receipt promises that the data is on disk, whatever the server's default."""
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )
    connection.execute("SET jit = off")  # compiling a page's query takes longer than running it
    connection.commit()
