"""Matching a spreadsheet's diagnoses to the fleet's results. All are recorded, or none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, Select, select

from models.assays.table import ASSAYS
from models.errors import InputError, naming
from models.records.identity import code_key, fold, respell
from training.fleet.db.schema import devices, results
from training.fleet.register import checked_name
from training.fleet.review.diagnosis_sheet import Line
from training.fleet.review.reviews import MAX_NOTE_LENGTH, known_classes, record_diagnoses

_LISTED = 10


@dataclass
class Imported:
    recorded: int = 0  # tests
    unchanged: int = 0
    classes: dict[str, int] = field(default_factory=dict)  # of both, so that a misspelling stands out
    blank: int = 0  # rows
    unmatched: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)  # subject codes that several devices have used


def import_diagnoses(
    connection: Connection, lines: Sequence[Line], *, source: str, assay: str | None, replace: bool
) -> Imported:
    """A subject's diagnosis goes to the tests that the fleet has now, since health changes. Raises InputError."""
    filled = [line for line in lines if line.diagnosis]
    imported, tests = Imported(blank=len(lines) - len(filled)), _Tests(connection)
    spellings = known_classes(connection)
    chosen: dict[str, tuple[Row[Any], str | None, str]] = {}
    problems = []
    for line, spelt in zip(filled, respell([line.diagnosis for line in filled]), strict=True):
        try:
            with naming(f"row {line.number}"):
                diagnosis = spellings.get(fold(spelt)) or checked_name("diagnosis", spelt)
                basis = checked_name("basis", line.basis or source, MAX_NOTE_LENGTH)
                found = tests.match(line, assay)
                for test in found:
                    _require_agreement(test, diagnosis, chosen, replace)
                    chosen[test.id] = (test, diagnosis, basis)
        except InputError as error:
            problems.append(str(error))
            continue
        if not found:
            imported.unmatched.append(line.record or line.subject)
        elif len({test.device for test in found}) > 1:
            imported.shared.append(line.subject)
    if problems:
        raise InputError(f"nothing was recorded: {some_of(problems, '; ')}")
    if not chosen:
        cause = (
            f"the fleet has no test of {some_of(imported.unmatched)}" if filled else "no row has a diagnosis"
        )
        raise InputError(f"nothing was recorded: {cause}")
    changed = [item for item in chosen.values() if item[0].diagnosis != item[1]]
    record_diagnoses(connection, changed, "imported")
    imported.recorded, imported.unchanged = len(changed), len(chosen) - len(changed)
    imported.classes = dict(Counter(str(diagnosis) for _, diagnosis, _ in chosen.values()).most_common())
    return imported


def some_of(items: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return separator.join(items[:_LISTED]) + more


class _Tests:
    def __init__(self, connection: Connection) -> None:
        columns = results.c["id", "subject", "subject_key", "assay", "device", "diagnosis", "decision"]
        query: Select[Any] = select(*columns, devices.c.name_key.label("device_key")).join(devices)
        self._by_id: dict[str, Row[Any]] = {
            row.id: row for row in connection.execute(query.where(results.c.outcome != "fault"))
        }
        self._by_subject: dict[str, list[Row[Any]]] = {}
        for row in self._by_id.values():
            self._by_subject.setdefault(row.subject_key, []).append(row)

    def match(self, line: Line, only_assay: str | None) -> list[Row[Any]]:
        subject, assay = code_key(line.subject), fold(line.assay) or only_assay
        if assay not in (None, *ASSAYS):
            raise InputError(f"the assay must be {' or '.join(ASSAYS)}, not {line.assay!r}")
        if line.record:
            found = [test] if (test := self._by_id.get(fold(line.record))) else []
            if test and subject not in ("", test.subject_key):
                raise InputError(f"the record is now subject {test.subject}'s, not {line.subject}'s")
        elif subject:
            found = self._by_subject.get(subject, [])
        else:
            raise InputError("it has a diagnosis, but no subject")
        found = [
            test
            for test in found
            if assay in (None, test.assay) and fold(line.device) in ("", test.device_key)
        ]
        if len({test.assay for test in found}) > 1:
            raise InputError(
                f"{line.subject} has tests of both assays; give --assay, or add an `assay` column"
            )
        return found


def _require_agreement(
    test: Row[Any], diagnosis: str, chosen: dict[str, tuple[Row[Any], str | None, str]], replace: bool
) -> None:
    if test.id in chosen and chosen[test.id][1] != diagnosis:
        raise InputError(f"{test.subject} is {diagnosis} here, but {chosen[test.id][1]} in an earlier row")
    if test.diagnosis not in (None, diagnosis) and not replace:
        raise InputError(f"{test.subject} is already confirmed as {test.diagnosis} (--replace changes that)")
