"""Confirmed samples as a cohort that `train` reads. Neither a model's output nor a decision is ever a label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, true

from models.analysis.capture import capture_columns
from models.errors import InputError
from models.io.cohort_writer import write_cohort
from models.records.identity import code_key
from models.records.samples import Sample
from training.fleet.db.results import Result, load_results
from training.fleet.db.samples import load_sample
from training.fleet.db.schema import results
from training.fleet.review.classes import is_placeholder
from training.fleet.sites import find_site, person_names


@dataclass
class Written:
    assay: str
    cohort: str = ""
    samples: int = 0
    simulated: int = 0
    lost: list[str] = field(default_factory=list)  # confirmed records whose sample is missing or unreadable
    doubtful: int = 0  # samples that were left out, as the diagnosis may be another person's


def write_cohorts(
    connection: Connection,
    out: Path,
    *,
    assay: str | None,
    sites: Sequence[str],
    real_only: bool,
    with_invalid: bool,
) -> list[Written]:
    """In `out`, or in a subfolder for each assay if both have confirmed samples. Raises InputError."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: the folder is not empty; name a new one with --out")
    wanted: ColumnElement[bool] = (
        results.c.diagnosis.is_not(None)
        & ~results.c.void
        & results.c.outcome.in_(["result", "refer", "invalid"] if with_invalid else ["result", "refer"])
        & (results.c.assay == assay if assay else true())
        & (results.c.site.in_([find_site(connection, name) for name in sites]) if sites else true())
        & (~results.c.simulated if real_only else true())
    )
    by_assay: dict[str, list[Result]] = {}
    for result in load_results(connection, wanted):
        if not is_placeholder(result.diagnosis or ""):  # release 0.2.0 recorded those
            by_assay.setdefault(result.record.assay, []).append(result)
    if not by_assay:
        raise InputError("no such sample has a confirmed diagnosis; `fleet diagnoses` imports them")
    cohorts, subjects = [], _subject_column(connection)
    for name, found in sorted(by_assay.items()):
        confirmed = [result for result in found if not result.diagnosis_in_doubt]
        written = Written(name, doubtful=len(found) - len(confirmed))
        tests = _tests(connection, confirmed, subjects, written)
        if first := next(tests, None):
            written.cohort = str(
                write_cohort(out / name if len(by_assay) > 1 else out, chain([first], tests))
            )
        cohorts.append(written)
    return cohorts


def _tests(
    connection: Connection, found: list[Result], subjects: dict[str, str], written: Written
) -> Iterator[tuple[Sample, dict[str, str]]]:
    for result in found:
        record = result.record
        if (sample := load_sample(connection, record.sample)) is None:
            written.lost.append(record.id)
            continue
        sample = replace(sample, simulated=sample.simulated or record.simulated)
        written.samples += 1
        written.simulated += sample.simulated
        columns = {
            "subject": subjects[result.person],
            "label": result.diagnosis or "",
            "record": record.id,
            "site": result.site,
            "device": result.device,
            "time": record.time,
            "operator": record.operator,
            "lot": record.lot,
        }
        yield sample, columns | capture_columns(record.capture)


def _subject_column(connection: Connection) -> dict[str, str]:
    """By person. The first to have a code keeps it, so no later cohort renames anyone. The others get their site."""
    names, taken = {}, set()
    for person, (site, code) in person_names(connection).items():
        names[person] = f"{code}@{site}" if code_key(code) in taken else code
        taken.add(code_key(code))
    return names
