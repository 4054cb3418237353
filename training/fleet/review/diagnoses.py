"""Matching a spreadsheet's diagnoses to the fleet's results. All are recorded, or none."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import msgspec
from sqlalchemy import Connection, select

from models.assays.table import ASSAYS
from models.errors import InputError, naming
from models.records.identity import code_key, fold, respell
from training.fleet.db.history import Kind
from training.fleet.db.results import lock_results
from training.fleet.db.rows import fetch
from training.fleet.db.schema import DEVICE_SITE, IS_DOUBTFUL, UNREADABLE, devices, results, reviews
from training.fleet.register import checked_name, find_device
from training.fleet.review.classes import is_placeholder, known_classes, lookalike
from training.fleet.review.diagnosis_sheet import Line
from training.fleet.review.reviews import (
    AUTOMATIC,
    MAX_DIAGNOSIS_LENGTH,
    MAX_NOTE_LENGTH,
    Diagnosis,
    record_diagnoses,
)
from training.fleet.sites import find_site, known_sites

_LISTED = 10
_REVIEWER = "imported"


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    source: str  # the basis of a row that gives none
    assay: str | None = None
    site: str | None = None
    unique_codes: bool = False  # the user vouches that no two sites use the same code
    replace: bool = False
    extend: bool = False  # a diagnosis that a subject already has also goes to their tests that have none
    new_classes: Sequence[str] = ()


@dataclass
class Imported:
    recorded: int = 0  # tests
    unchanged: int = 0
    doubtful: int = 0  # that stay so
    classes: dict[str, int] = field(default_factory=dict)  # of both
    sites: dict[str, int] = field(default_factory=dict)
    blank: int = 0  # rows, counting placeholders
    placeholders: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    short: list[str] = field(default_factory=list)  # those of them that would match with zeros in front
    elsewhere: list[str] = field(default_factory=list)  # other sites that have tests of those codes
    not_extended: list[str] = field(default_factory=list)  # subjects; see `ImportOptions.extend`
    shared: list[str] = field(default_factory=list)  # subject codes that several devices have used


class _Test(msgspec.Struct, frozen=True):
    id: str
    subject: str
    subject_key: str
    site: str
    person: str
    assay: str
    device: str  # its folded name
    diagnosis: str | None
    diagnosed_by: str | None
    doubtful: bool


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
    retracted = _retracted_by_reviewers(connection)
    new_classes: dict[str, Counter[str]] = defaultdict(Counter)  # by assay
    problems = []
    for line, spelt in zip(filled, respell([line.diagnosis for line in filled]), strict=True):
        try:
            with naming(f"row {line.number}"):
                diagnosis = checked_name("diagnosis", spelt, MAX_DIAGNOSIS_LENGTH)
                basis = checked_name("basis", line.basis or options.source, MAX_NOTE_LENGTH)
                found = tests.match(line)
                # A running list is imported again and again, and last year's row says nothing of this year's test.
                is_repeat = any(fold(test.diagnosis or "") == fold(diagnosis) for test in found)
                if is_repeat and not options.extend and not all(test.diagnosis for test in found):
                    found = [test for test in found if test.diagnosis]
                    imported.not_extended.append(line.subject)
                shared = len({(test.device, test.subject_key) for test in found}) > 1
                sheet_row = uuid.uuid4().hex if shared else None
                for test in found:
                    if not (known := classes_of(test.assay).get(fold(diagnosis))):
                        new_classes[test.assay][diagnosis] += 1
                    _require_agreement(test, known or diagnosis, chosen, options.replace, retracted)
                    if test.doubtful and line.diagnosis_in_doubt and test.diagnosis == known:
                        imported.doubtful += 1  # an export repeats it, which is no reason to believe it
                    else:
                        chosen[test.id] = Diagnosis(test.id, known or diagnosis, basis, sheet_row)
        except InputError as error:
            problems.append(str(error))
            continue
        if not found:
            imported.unmatched.append(line.record or line.subject)
            imported.short += [line.subject] if code_key(line.subject) in tests.without_zeros else []
            imported.elsewhere = sorted({*imported.elsewhere, *tests.other_sites(line)})
        elif len({test.device for test in found}) > 1:
            imported.shared.append(line.subject)
    for assay, counts in new_classes.items():
        problems += _unconfirmed(counts, list(classes_of(assay).values()), options.new_classes)
    if problems:
        raise InputError(f"nothing was recorded: {some_of(problems, '; ')}")
    if not filled:
        raise InputError("nothing was recorded: no row has a diagnosis")
    if len(imported.unmatched) == len(filled):
        where = options.site or "the fleet"
        hint = "; a spreadsheet may have dropped leading zeros" if imported.short else ""
        raise InputError(f"nothing was recorded: {where} has no test of {some_of(imported.unmatched)}{hint}")
    changed = _changes(chosen, tests.by_id)
    record_diagnoses(connection, changed, _REVIEWER)
    imported.recorded, imported.unchanged = len(changed), len(chosen) - len(changed)
    imported.classes = dict(Counter(str(item.text) for item in chosen.values()).most_common())
    imported.sites = dict(Counter(tests.by_id[record].site for record in chosen).most_common())
    return imported


def retract_diagnoses(connection: Connection, lines: Sequence[Line], options: ImportOptions) -> int:
    """Undoes an import, as of a sheet under the wrong site. Returns how many tests it covers. Raises InputError."""
    lock_results(connection)
    filled = [line for line in lines if not is_placeholder(line.diagnosis)]
    tests, given = _Tests(connection, options, filled), set[str]()
    for line in filled:
        with naming(f"row {line.number}"):
            imported = (test for test in tests.match(line) if test.diagnosed_by == _REVIEWER)
            given.update(test.id for test in imported if fold(test.diagnosis or "") == fold(line.diagnosis))
    reason = f"The import of {options.source} was taken back."
    record_diagnoses(connection, [Diagnosis(record, None, reason) for record in sorted(given)], _REVIEWER)
    return len(given)


def some_of(items: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return separator.join(items[:_LISTED]) + more


class _Tests:
    def __init__(self, connection: Connection, options: ImportOptions, lines: Sequence[Line]) -> None:
        self._assay, self._site = options.assay, options.site and find_site(connection, options.site)
        self._sites = known_sites(connection)
        for name in {line.device for line in lines} - {""}:
            find_device(connection, name)
        is_one_site = len(self._sites) <= 1
        if not (is_one_site or self._site or options.unique_codes):
            self._require_sites(connection, lines)
        # In a pathologist's sheet, `site` is often the place in the body. With several sites, that cannot be told
        # from another spelling of their names.
        self._reads_sites = not is_one_site or any(fold(line.site) in self._sites for line in lines)
        columns = results.c[
            "id", "subject", "subject_key", "site", "person", "assay", "diagnosis", "diagnosed_by"
        ]
        query = select(*columns, IS_DOUBTFUL.label("doubtful"), devices.c.name_key.label("device")).join(
            devices
        )
        query = query.where(results.c.outcome.not_in(["fault", UNREADABLE]))
        self.by_id = {test.id: test for test in fetch(connection, query, _Test)}
        self._by_subject, self._by_person = defaultdict(list), defaultdict(list)
        for row in self.by_id.values():
            self._by_subject[row.subject_key].append(row)
            self._by_person[row.person].append(row)
        self.without_zeros = {key.lstrip("0") for key in self._by_subject if key.startswith("0")} - {""}

    def match(self, line: Line) -> list[_Test]:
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
            test for test in found if site in (None, test.site) and fold(line.device) in ("", test.device)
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

    def other_sites(self, line: Line) -> set[str]:
        named = self._site_of(line)
        return {
            test.site
            for test in self._by_subject.get(code_key(line.subject), ())
            if named not in (None, test.site)
        }

    def _require_sites(self, connection: Connection, lines: Sequence[Line]) -> None:
        """That only one site has sent a code proves nothing: another's subject may not have arrived yet."""
        places = select(devices.c.name_key, DEVICE_SITE).union(
            select(devices.c.name_key, results.c.site).join(results)
        )
        site_counts = Counter(device for device, _ in connection.execute(places))
        for line in lines:
            if not (line.site or line.record or site_counts[fold(line.device)] == 1):
                raise InputError(
                    f"nothing was recorded: row {line.number} does not say whose {line.subject or 'subject'} it means, "
                    f"and the fleet has the sites {some_of(list(self._sites.values()))}; add a `site` column, "
                    "or give --site (or --unique-codes, if no two sites ever use the same code)"
                )

    def _site_of(self, line: Line) -> str | None:
        if not (line.site and self._reads_sites):
            return self._site
        if not (site := self._sites.get(fold(line.site))):
            raise InputError(
                f"no site is named {line.site} (there are {some_of(list(self._sites.values()))}); "
                "rename the `site` column if it means something else"
            )
        if self._site not in (None, site):
            raise InputError(f"it is for {site}, but --site says {self._site}")
        return site


def _changes(chosen: dict[str, Diagnosis], tests: dict[str, _Test]) -> list[Diagnosis]:
    """A row that covers several codes is recorded for all or none, so that unlinking them puts each in doubt."""
    new = {
        name for name, item in chosen.items() if tests[name].diagnosis != item.text or tests[name].doubtful
    }
    rows = {chosen[name].sheet_row for name in new} - {None}
    return [item for name, item in chosen.items() if name in new or item.sheet_row in rows]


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


def _retracted_by_reviewers(connection: Connection) -> set[tuple[str, str]]:
    """Each such record, with each diagnosis that it has had."""
    said = select(reviews.c.record).where(reviews.c.kind == Kind.DIAGNOSIS)
    retracted = said.where(reviews.c.text.is_(None), reviews.c.reviewer.not_in([_REVIEWER, AUTOMATIC]))
    query = said.add_columns(reviews.c.text).where(reviews.c.record.in_(retracted.correlate(None)))
    return {(record, text) for record, text in connection.execute(query) if text}


def _require_agreement(
    test: _Test, diagnosis: str, chosen: dict[str, Diagnosis], replace: bool, retracted: set[tuple[str, str]]
) -> None:
    if test.id in chosen and chosen[test.id].text != diagnosis:
        raise InputError(f"{test.subject} is {diagnosis} here, but {chosen[test.id].text} in an earlier row")
    if test.diagnosis not in (None, diagnosis) and not (replace or test.doubtful):
        raise InputError(f"{test.subject} is already confirmed as {test.diagnosis} (--replace changes that)")
    if test.diagnosis is None and (test.id, diagnosis) in retracted and not replace:
        raise InputError(
            f"a reviewer has retracted {diagnosis} for {test.subject} (--replace records it again)"
        )
