"""A fleet's folder, and the database that belongs to it."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, inspect, select

from models.errors import InputError
from models.io.files import read_bytes, sync_folder, write_atomically
from training.fleet.db import schema
from training.fleet.db.database import Database, DatabaseError, postgresql_url
from training.fleet.db.upgrade import current_marks, upgrade
from training.fleet.keys import PRIVATE, Keys

FORMAT = 1
_MARK = "fleet.json"
_SQLITE = "fleet.db"


@dataclass(frozen=True)
class Fleet:
    path: Path
    id: str
    database: Database

    @property
    def keys(self) -> Keys:
        return Keys(self.path / "keys")

    @property
    def repository(self) -> Path:
        return self.path / "repository"


@contextmanager
def open_fleet(path: Path) -> Iterator[Fleet]:
    """Raises InputError or DatabaseError."""
    if not (path / _MARK).exists():
        raise InputError(f"{path}: it is not a fleet's folder; `fleet init` makes one", "no_fleet")
    try:
        mark = json.loads(read_bytes(path / _MARK, 1 << 20))
        if mark["format"] > FORMAT:
            raise InputError(f"{path}: it has a newer folder format; upgrade Breathprint", "newer_format")
        identity, database_url = mark["id"], mark["database"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path / _MARK}: it is damaged; restore it from a backup", "damaged") from error
    if not database_url and not (path / _SQLITE).exists():
        raise DatabaseError(f"{path / _SQLITE}: the database is missing; restore it from a backup")
    with closing(Database(_locate(path, database_url))) as database:
        with database.reading() as connection:
            if connection.scalar(select(schema.settings.c.fleet)) != identity:
                raise InputError(f"{path}: its database belongs to another fleet")
        upgrade(database)
        yield Fleet(path, identity, database)


def require_vacant(path: Path) -> None:
    if path.exists() and any(path.iterdir()):
        raise InputError(f"{path}: the folder is not empty; a new fleet needs one of its own")


@contextmanager
def new_fleet(path: Path, database_url: str | None, url: str) -> Iterator[Fleet]:
    """An empty fleet to fill. It counts as one only when the block has ended; a failure leaves the folder empty."""
    require_vacant(path)
    location, identity = _locate(path, database_url), secrets.token_hex(16)
    path.mkdir(parents=True, exist_ok=True)
    path.chmod(0o700)
    try:
        if not database_url:
            (path / _SQLITE).touch(PRIVATE)
        with closing(Database(location)) as database:
            with database.writing() as connection:
                if taken := set(inspect(connection).get_table_names()) & set(schema.tables.tables):
                    raise InputError(
                        f"the database already has a table named {min(taken)}; give an empty one"
                    )
                schema.tables.create_all(connection)
                row = current_marks() | {"fleet": identity, "serial": 0, "url": url}
                connection.execute(schema.settings.insert(), row)
            yield Fleet(path, identity, database)
        mark = {"format": FORMAT, "id": identity, "database": database_url}
        write_atomically(path / _MARK, json.dumps(mark, indent=1).encode(), PRIVATE)
        sync_folder(path.absolute().parent)
    except BaseException:
        for made in path.iterdir():
            shutil.rmtree(made) if made.is_dir() else made.unlink()
        raise


def _locate(path: Path, database_url: str | None) -> URL:
    if database_url:
        return postgresql_url(database_url)
    return URL.create("sqlite", database=str((path / _SQLITE).absolute()))
