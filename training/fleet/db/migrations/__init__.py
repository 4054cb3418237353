"""Bringing the database of an earlier release up to date.

To change a table, edit schema.py, raise its VERSION, and add a module here whose name starts with `v` and that number.
`results` and `doubts` need no migration, since they are rebuilt.
"""

import importlib
import pkgutil

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import Connection


def migrate(connection: Connection, found: int, wanted: int) -> None:
    """Runs in the caller's transaction. Both databases can roll back changes to tables, so a kill changes nothing."""
    modules = {module.name.partition("_")[0]: module.name for module in pkgutil.iter_modules(__path__)}
    operations = Operations(MigrationContext.configure(connection))
    for version in range(found + 1, wanted + 1):
        importlib.import_module(f"{__name__}.{modules[f'v{version}']}").upgrade(operations)
