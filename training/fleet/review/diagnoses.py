"""Matching a spreadsheet's diagnoses to the fleet's results. All are recorded, or none."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import Connection, Row, Select, select

from models.assays.table import ASSAYS
from models.errors import InputError, naming
from models.records.identity import code_key, fold, respell
from training.fleet.db.results import lock_results
from training.fleet.db.schema import IS_DOUBTFUL, UNREADABLE, devices, results
from training.fleet.register import checked_name
from training.fleet.review.classes import is_placeholder, known_classes, lookalike
from training.fleet.review.diagnosis_sheet import Line
from training.fleet.review.reviews import MAX_DIAGNOSIS_LENGTH, MAX_NOTE_LENGTH, Diagnosis, record_diagnoses
from training.fleet.sites import find_site, known_sites

_LISTED = 10


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    source: str  # the basis of a row that gives none
    assay: str | None = None
    site: str | None = None
    replace: bool = False
    new_classes: Sequence[str] = ()


@dataclass
class Imported:
    recorded: int = 0  # tests
    unchanged: int = 0
    classes: dict[str, int] = field(default_factory=dict)  # of both
    sites: dict[str, int] = field(default_factory=dict)
    blank: int = 0  # rows, counting placeholders
    placeholders: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)  # subject codes that several devices have used


def import_diagnoses(connection: Connection, lines: Sequence[Line], options: ImportOptions) -> Imported:
    """A subject's diagnosis goes to the tests that the fleet has now, since health changes. Raises InputError."""
    lock_results(connection)
    filled = [line for line in lines if not is_placeholder(line.diagnosis)]
    placeholders = sorted({line.diagnosis for line in lines} - {line.diagnosis for line in filled} - {""})
    imported = Imported(blank=len(lines) - len(filled), placeholders=placeholders)
    tests, classes_of = (
        _Tests(connection, options, filled),
        cache(lambda assay: known_classes(connection, assay)),
    )
    chosen: dict[str, Diagnosis] = {}
    new_classes: dict[str, Counter[str]] = defaultdict(Counter)  # by assay
    problems = []
    for line, spelt in zip(filled, respell([line.diagnosis for line in filled]), strict=True):
        try:
            with naming(f"row {line.number}"):
                diagnosis = checked_name("diagnosis", spelt, MAX_DIAGNOSIS_LENGTH)
                basis = checked_name("basis", line.basis or options.source, MAX_NOTE_LENGTH)
                found = tests.match(line)
                shared = len({(test.device, test.subject_key) for test in found}) > 1
                sheet_row = uuid.uuid4().hex if shared else None
                for test in found:
                    if not (known := classes_of(test.assay).get(fold(diagnosis))):
                        new_classes[test.assay][diagnosis] += 1
                    _require_agreement(test, known or diagnosis, chosen, options.replace)
                    chosen[test.id] = Diagnosis(test.id, known or diagnosis, basis, sheet_row)
        except InputError as error:
            problems.append(str(error))
            continue
        if not found:
            imported.unmatched.append(line.record or line.subject)
        elif len({test.device for test in found}) > 1:
            imported.shared.append(line.subject)
    for assay, counts in new_classes.items():
        problems += _unconfirmed(counts, list(classes_of(assay).values()), options.new_classes)
    if problems:
        raise InputError(f"nothing was recorded: {some_of(problems, '; ')}")
    if not chosen:
        cause = (
            f"the fleet has no test of {some_of(imported.unmatched)}" if filled else "no row has a diagnosis"
        )
        raise InputError(f"nothing was recorded: {cause}")
    changed = [
        item
        for item in chosen.values()
        if (test := tests.by_id[item.record]).diagnosis != item.text or test.doubtful
    ]
    record_diagnoses(connection, changed, "imported")
    imported.recorded, imported.unchanged = len(changed), len(chosen) - len(changed)
    imported.classes = dict(Counter(str(item.text) for item in chosen.values()).most_common())
    imported.sites = dict(Counter(tests.by_id[record].site for record in chosen).most_common())
    return imported


def some_of(items: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return separator.join(items[:_LISTED]) + more


class _Tests:
    def __init__(self, connection: Connection, options: ImportOptions, lines: Sequence[Line]) -> None:
        self._assay, self._site = options.assay, options.site and find_site(connection, options.site)
        self._sites = known_sites(connection)
        # In a pathologist's sheet, `site` is often the place in the body. That is harmless if the site is clear anyway.
        is_clear = self._site or len(self._sites) == 1
        self._reads_sites = not is_clear or any(fold(line.site) in self._sites for line in lines)
        columns = results.c["id", "subject", "subject_key", "site", "person", "assay", "device", "diagnosis"]
        query: Select[Any] = select(*columns, IS_DOUBTFUL.label("doubtful"), devices.c.name_key).join(devices)
        self.by_id: dict[str, Row[Any]] = {
            row.id: row
            for row in connection.execute(query.where(results.c.outcome.not_in(["fault", UNREADABLE])))
        }
        self._by_subject, self._by_person = defaultdict(list), defaultdict(list)
        for row in self.by_id.values():
            self._by_subject[row.subject_key].append(row)
            self._by_person[row.person].append(row)

    def match(self, line: Line) -> list[Row[Any]]:
        subject, assay, site = code_key(line.subject), fold(line.assay) or self._assay, self._site_of(line)
        if assay not in (None, *ASSAYS):
            raise InputError(f"the assay must be {' or '.join(ASSAYS)}, not {line.assay!r}")
        if line.record:
            found = [test] if (test := self.by_id.get(fold(line.record))) else []
            if test and subject not in ("", test.subject_key):
                raise InputError(f"the record is now subject {test.subject}'s, not {line.subject}'s")
        elif subject:
            found = self._by_subject.get(subject, [])
        else:
            raise InputError("it has a diagnosis, but no subject")
        found = [
            test for test in found if site in (None, test.site) and fold(line.device) in ("", test.name_key)
        ]
        if len({test.person for test in found}) > 1:
            sites = some_of(sorted({test.site for test in found}))
            raise InputError(
                f"{line.subject} is a different person at each of {sites}; add a `site` column, or give --site"
            )
        if found and not (line.record or line.device):
            found = self._by_person[found[0].person]
        found = [test for test in found if assay in (None, test.assay)]
        if len({test.assay for test in found}) > 1:
            raise InputError(
                f"{line.subject} has tests of both assays; give --assay, or add an `assay` column"
            )
        return found

    def _site_of(self, line: Line) -> str | None:
        if not (line.site and self._reads_sites):
            return self._site
        if not (site := self._sites.get(fold(line.site))):
            raise InputError(
                f"no site is named {line.site}; rename the `site` column if it means something else"
            )
        if self._site not in (None, site):
            raise InputError(f"it is for {site}, but --site says {self._site}")
        return site


def _unconfirmed(new: Counter[str], known: Sequence[str], confirmed: Sequence[str]) -> list[str]:
    """The first sheet of a study names its classes, so only a rare name that is like a commoner one is questioned."""
    problems, accepted = [], list(known)
    for name, _ in new.most_common():
        alike = lookalike(name, accepted)
        if (known or alike) and fold(name) not in map(fold, confirmed):
            hint = f"did you mean {alike}?" if alike else f"so far there are {some_of(known)}."
            problems.append(f"{name} would be a new class ({hint} If it is right, give --new-class {name!r})")
        else:
            accepted.append(name)
    return problems


def _require_agreement(test: Row[Any], diagnosis: str, chosen: dict[str, Diagnosis], replace: bool) -> None:
    if test.id in chosen and chosen[test.id].text != diagnosis:
        raise InputError(f"{test.subject} is {diagnosis} here, but {chosen[test.id].text} in an earlier row")
    if test.diagnosis not in (None, diagnosis) and not replace:
        raise InputError(f"{test.subject} is already confirmed as {test.diagnosis} (--replace changes that)")
