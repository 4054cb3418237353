"""What people say of a result.

A decision is a reviewer's reading of the sample: it goes back to the device, and is never trained on. A diagnosis was
confirmed by other means, and is the only source of labels. Callers hold `lock_results`.
"""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from training.fleet.db.database import in_batches, now_text
from training.fleet.db.history import History, Kind, load_histories
from training.fleet.db.results import refresh_results
from training.fleet.db.schema import reviews
from training.fleet.register import checked_name

MAX_DECISION_LENGTH = 80  # it must fit the device's screen
MAX_DIAGNOSIS_LENGTH = 200
MAX_NOTE_LENGTH = 500
AUTOMATIC = "automatic"  # stands for the reviewer where the fleet itself retracts a diagnosis
_CONFIRMED = " (confirmed)"


class Diagnosis(NamedTuple):
    record: str
    text: str | None  # None retracts it
    basis: str  # how that is known
    sheet_row: str | None = None  # see the table


def record_decision(connection: Connection, history: History, text: str, note: str, reviewer: str) -> None:
    text = checked_name("decision", text, MAX_DECISION_LENGTH)
    note = checked_name("note", note, MAX_NOTE_LENGTH) if note.strip() else ""
    connection.execute(reviews.insert(), _review(history, Kind.DECISION, text, note, reviewer))
    refresh_results(connection, [history.arrival.id])


def record_told(connection: Connection, history: History, note: str, reviewer: str) -> None:
    note = checked_name("note", note, MAX_NOTE_LENGTH)
    connection.execute(reviews.insert(), _review(history, Kind.TOLD, None, note, reviewer))
    refresh_results(connection, [history.arrival.id])


def record_diagnoses(
    connection: Connection, diagnoses: Sequence[Diagnosis], reviewer: str, *, tell_device: bool = False
) -> None:
    """A device that shows the former diagnosis is always told the new one, or the decision that it had before."""
    for batch in in_batches(diagnoses):
        histories, rows = load_histories(connection, [item.record for item in batch]), []
        for item in batch:
            history = histories[item.record]
            review = _review(history, Kind.DIAGNOSIS, item.text, item.basis, reviewer)
            rows.append(review | {"sheet_row": item.sheet_row})
            former, own = history.diagnosis, history.own_decision
            if tell_device or (former and history.record.decision == _as_decision(former.text)):
                text = _as_decision(item.text) or (own.text if own else None)
                rows.append(_review(history, Kind.DECISION, text, "", reviewer) | {"automatic": True})
        connection.execute(reviews.insert(), rows)
        refresh_results(connection, histories)


def _as_decision(diagnosis: str | None) -> str | None:
    room = MAX_DECISION_LENGTH - len(_CONFIRMED)
    return diagnosis and (diagnosis if len(diagnosis) <= room else f"{diagnosis[: room - 1]}…") + _CONFIRMED


def _review(history: History, kind: Kind, text: str | None, note: str, reviewer: str) -> dict[str, object]:
    return {
        "id": str(uuid.uuid4()),
        "record": history.arrival.id,
        "kind": kind,
        "text": text,
        "note": note,
        "subject": history.on_device.subject,
        "reviewer": reviewer,
        "time": now_text(),
        "awaited_by": history.holders[-1] if kind == Kind.DECISION else None,
        "automatic": False,
        "sheet_row": None,
    }
