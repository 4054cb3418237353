"""What happens to the database the first time that a new release opens it."""

from importlib.metadata import version

from sqlalchemy import Connection, func, select, text

from models.errors import InputError
from training.fleet.db import schema
from training.fleet.db.database import Database
from training.fleet.db.results import rebuild_results

_LOCK = 0x42505550  # any number, the same in every release


def current_marks() -> dict[str, int | str]:
    """The `settings` of a database that is up to date."""
    return {"schema_version": schema.VERSION, "built_by": version("breathprint")}


def upgrade(database: Database) -> None:
    """Migrates and rebuilds in one transaction, if either is due. Raises InputError for a newer database."""
    with database.reading() as connection:
        if _outdated_version(connection) is None:
            return
    from training.fleet.db.migrations import migrate  # Alembic is slow to import

    with database.writing() as connection:
        if connection.dialect.name == "postgresql":  # SQLite has one writer anyway
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        if found := _outdated_version(connection):  # unless another process has just done it
            migrate(connection, found, schema.VERSION)
            rebuild_results(connection)
            connection.execute(schema.settings.update().values(current_marks()))


def _outdated_version(connection: Connection) -> int | None:
    row = connection.execute(text("SELECT * FROM settings")).mappings().one()  # whichever columns it has
    found: int = row["schema_version"]
    if found > schema.VERSION:
        raise InputError(
            f"the fleet's database has the newer format {found}, and this version reads {schema.VERSION}; "
            "upgrade Breathprint",
            "newer_format",
        )
    return None if current_marks().items() <= row.items() else found
