"""What people say of a result.

A decision is a reviewer's reading of the sample: it goes back to the device, and is never trained on. A diagnosis was
confirmed by other means, and is the only source of labels.
"""

import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from models.records.identity import fold
from training.fleet.db.database import now_text
from training.fleet.db.results import refresh_results
from training.fleet.db.schema import results, reviews
from training.fleet.register import all_releases, checked_name

MAX_DECISION_LENGTH = 80  # it must fit the device's screen
MAX_NOTE_LENGTH = 500


def record_decision(connection: Connection, result: Row[Any], text: str, note: str, reviewer: str) -> None:
    text = checked_name("decision", text, MAX_DECISION_LENGTH)
    note = checked_name("note", note, MAX_NOTE_LENGTH) if note.strip() else ""
    review = _review(result, "decision", text, note, reviewer) | {"awaited_by": result.device}
    connection.execute(reviews.insert(), review)
    refresh_results(connection, [result.id])


def record_diagnoses(
    connection: Connection,
    diagnoses: Sequence[tuple[Row[Any], str | None, str]],
    reviewer: str,
    *,
    tell_device: bool = False,
) -> None:
    """Each item is a result, its diagnosis (None retracts it), and how that is known.

    A device that was told the former diagnosis is always told the new one.
    """
    if diagnoses:
        rows = [_review(result, "diagnosis", text, basis, reviewer) for result, text, basis in diagnoses]
        connection.execute(reviews.insert(), rows)
        refresh_results(connection, [result.id for result, _, _ in diagnoses])
    for result, text, _ in diagnoses:
        if tell_device or result.decision == _as_decision(result.diagnosis):
            record_decision(connection, result, _as_decision(text), "", reviewer)


def known_classes(connection: Connection, assay: str | None = None) -> dict[str, str]:
    """The spellings in use, by their folded form."""
    names = [
        name
        for release in all_releases(connection)
        if assay in (None, release.assay)
        for name in release.classes
    ]
    confirmed = select(*results.c["diagnosis", "assay"]).where(results.c.diagnosis.is_not(None)).distinct()
    names += [row.diagnosis for row in connection.execute(confirmed) if assay in (None, row.assay)]
    return {fold(name): name for name in sorted(names, key=fold)}


def _as_decision(diagnosis: str | None) -> str:
    return f"{diagnosis} (confirmed)" if diagnosis else "Diagnosis retracted"


def _review(result: Row[Any], kind: str, text: str | None, note: str, reviewer: str) -> dict[str, object]:
    return {
        "id": str(uuid.uuid4()),
        "record": result.id,
        "kind": kind,
        "text": text,
        "note": note,
        "subject": result.subject,
        "reviewer": reviewer,
        "time": now_text(),
    }
