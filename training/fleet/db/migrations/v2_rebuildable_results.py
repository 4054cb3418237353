"""Moves into `events` all that only `results` knew, so that `results` can be dropped and rebuilt."""

from alembic.operations import Operations
from sqlalchemy import JSON, Column, Text

# PostgreSQL's name for a foreign key. SQLite has none, so Alembic is told to assume the same.
_NAMES = {"fk": "%(table_name)s_%(column_0_name)s_fkey"}


def upgrade(op: Operations) -> None:
    op.add_column("settings", Column("built_by", Text))
    op.drop_index("events_by_amended")
    op.alter_column("events", "amends", new_column_name="record")
    op.add_column("events", Column("received", Text))
    op.add_column("events", Column("unknown", JSON))
    op.execute(
        "UPDATE events SET record = id, received = (SELECT received FROM results WHERE results.id = events.id)"
        " WHERE kind = 'record'"
    )
    op.create_index("events_by_record", "events", ["record"])
    with op.batch_alter_table("reviews", naming_convention=_NAMES) as reviews:
        reviews.drop_constraint("reviews_record_fkey")
