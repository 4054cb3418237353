"""Adds sites, hash chains and software releases. Each device becomes a site of its own."""

from collections import defaultdict

from alembic.operations import Operations
from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, Integer, LargeBinary, Text, text
from sqlalchemy.types import TypeEngine

from models.records.identity import code_key, fold

_NUMBER = BigInteger().with_variant(Integer, "sqlite")
_COLUMNS: dict[str, dict[str, type[TypeEngine]]] = {  # type: ignore[type-arg]
    "devices": {
        "site": Text,
        "enrolled": Text,
        "tip": LargeBinary,
        "unchecked_through": BigInteger,
        "receipts_from": BigInteger,
        "receipts_until": Text,
    },
    "releases": {"promise": JSON, "overrides": JSON},
    "events": {"site": Text, "forked": Boolean},
    "reviews": {"automatic": Boolean, "sheet_row": Text},
    "users": {"sites": JSON},
}
_FILLING = (
    "UPDATE events SET site = (SELECT name FROM devices WHERE number = events.device)",
    "UPDATE devices SET unchecked_through = (SELECT max(sequence) FROM events WHERE device = devices.number)",
    """UPDATE events SET forked = true WHERE kind = 'amendment' AND EXISTS (
        SELECT 1 FROM events AS other
        WHERE other.device = events.device AND other.sequence = events.sequence AND other.number < events.number
    )""",
    """UPDATE reviews SET automatic = true
        WHERE kind = 'decision' AND (text LIKE '% (confirmed)' OR text = 'Diagnosis retracted')""",
    "UPDATE reviews SET sheet_row = 'unsited' WHERE kind = 'diagnosis' AND reviewer = 'imported' AND text IS NOT NULL",
)


def upgrade(op: Operations) -> None:
    for table, columns in _COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, Column(name, kind))
    _create_tables(op)
    for statement in _FILLING:
        op.execute(statement)
    _mark_shared_diagnoses(op)


def _create_tables(op: Operations) -> None:
    def device() -> Column[int]:
        return Column("device", _NUMBER, ForeignKey("devices.number"), primary_key=True)

    def texts(*names: str, **options: bool) -> list[Column[str]]:
        return [Column(name, Text, **options) for name in names]  # type: ignore[arg-type]

    for name, more in (("links", [Column("previous", LargeBinary, nullable=False)]), ("gaps", [])):
        op.create_table(
            name,
            device(),
            Column("hash", LargeBinary, primary_key=True),
            Column("sequence", BigInteger, nullable=False),
            *more,
        )
    op.create_index("links_by_sequence", "links", ["device", "sequence"])
    op.create_table(
        "notices",
        device(),
        *texts("kind", primary_key=True),
        *texts("time", nullable=False),
        *texts("dismissed_by"),
    )
    op.create_table(
        "same_subjects",
        *texts("site", "subject_key", primary_key=True),
        *texts("first_site", "first_subject", "linked_by", "time", nullable=False),
    )
    op.create_table(
        "software_releases",
        Column("number", _NUMBER, primary_key=True),
        *texts("version", "published", nullable=False),
        *texts("group_name", "withdrawn"),
        Column("sealed", LargeBinary, nullable=False),
    )


def _mark_shared_diagnoses(op: Operations) -> None:
    """Release 0.2.0 gave a sheet's row to every test whose code looked alike, at any site."""
    connection, rows = op.get_bind(), defaultdict(list)
    imported = """SELECT reviews.number, reviews.subject, text, note, device FROM reviews
        JOIN events ON events.record = reviews.record AND events.kind = 'record'
        WHERE reviews.kind = 'diagnosis' AND reviewer = 'imported' ORDER BY reviews.number"""
    for review in connection.execute(text(imported)):
        rows[fold(review.subject), review.text, review.note].append(review)
    for shared in rows.values():
        if len({(review.device, code_key(review.subject)) for review in shared}) > 1:
            marks = [{"mark": f"unsited {shared[0].number}", "number": review.number} for review in shared]
            connection.execute(text("UPDATE reviews SET sheet_row = :mark WHERE number = :number"), marks)
