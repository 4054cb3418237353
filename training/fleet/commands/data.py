"""`fleet diagnoses`, `cohort` and `export`."""

import os
import sys
from codecs import BOM_UTF8
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from models.errors import InputError, naming
from models.io.console import json_option, print_error
from training.fleet.commands.common import assay_option, note, require_outside, tell, with_fleet

if TYPE_CHECKING:
    from training.fleet.folder import Fleet

_DAY = click.DateTime(["%Y-%m-%d"])
_EXPORT_STARTS = (b"record,device,", b'{"record": ', b'{"resourceType": "Bundle"')


@click.command()
@with_fleet
@click.argument("path", metavar="SHEET", type=Path)
@assay_option
@click.option("--site", metavar="NAME", help="The site that the sheet is from.")
@click.option(
    "--unique-codes", is_flag=True, help="No two sites use the same code, so the sheet needs no site."
)
@click.option(
    "--new-class",
    "new_classes",
    metavar="NAME",
    multiple=True,
    help="Accept this new class. Can be repeated.",
)
@click.option("--replace", is_flag=True, help="Change diagnoses that are already recorded.")
@click.option(
    "--extend", is_flag=True, help="Give a diagnosis that a subject already has to their other tests too."
)
@click.option("--retract", is_flag=True, help="Take back the diagnoses that importing this sheet gave.")
@click.option("--sheet", metavar="NAME", help="The sheet to read, in a workbook that has several.")
@json_option
def diagnoses(
    fleet: "Fleet",
    path: Path,
    assay: str | None,
    site: str | None,
    unique_codes: bool,
    new_classes: tuple[str, ...],
    replace: bool,
    extend: bool,
    retract: bool,
    sheet: str | None,
    as_json: bool,
) -> None:
    """Import confirmed diagnoses from a CSV or xlsx SHEET with `subject` and `diagnosis` columns."""
    from models.io.console import printable
    from training.fleet.review.diagnoses import ImportOptions, import_diagnoses, retract_diagnoses, some_of
    from training.fleet.review.diagnosis_sheet import read_sheet_of_diagnoses

    lines, source = read_sheet_of_diagnoses(path, sheet), printable(path.name)[:400]
    options = ImportOptions(
        source=source,
        assay=assay,
        site=site,
        unique_codes=unique_codes,
        replace=replace,
        extend=extend,
        new_classes=new_classes,
    )
    if retract:
        with fleet.database.writing() as connection, naming(path):
            count = retract_diagnoses(connection, lines, options)
        tell(as_json, {"retracted": count}, f"Tests whose diagnosis was retracted: {count}.")
        return
    with fleet.database.writing() as connection, naming(path):
        done = import_diagnoses(connection, lines, options)
    if done.unmatched:
        note(f"No test has arrived for {some_of(done.unmatched)}. Import the sheet again when one has.")
    if done.short:
        note(f"A spreadsheet may have dropped the leading zeros of {some_of(done.short)}.")
    if done.elsewhere:
        note(
            f"Some of those codes have tests at {some_of(done.elsewhere)}. If you named the wrong site, "
            "repeat this command with --retract."
        )
    if done.not_extended:
        note(
            f"These subjects already had the diagnosis, and their other tests were left without it: "
            f"{some_of(done.not_extended)}. If it holds for those tests too, give --extend."
        )
    if done.doubtful:
        note(
            f"Tests that stay in doubt: {done.doubtful}. To confirm one, clear its `diagnosis_in_doubt` cell."
        )
    if done.placeholders:
        note(f"Skipped, as they are not diagnoses: {some_of(done.placeholders)}.")
    if len(done.sites) > 1:
        note(
            f"The tests are from several sites: {some_of([f'{count} {name}' for name, count in done.sites.items()])}."
        )
    classes = some_of([f"{count} {name}" for name, count in done.classes.items()])
    where = f" at {next(iter(done.sites))}" if len(done.sites) == 1 else ""
    skipped = f" Rows with no diagnosis: {done.blank}." if done.blank else ""
    tell(
        as_json,
        asdict(done),
        f"Confirmed tests{where}: {classes or 'none'}; {done.recorded} are new or changed.{skipped}",
    )


@click.command()
@with_fleet
@click.option("--out", metavar="FOLDER", type=Path, default="cohort", show_default=True, help="A new folder.")
@assay_option
@click.option("--site", "sites", metavar="SITE", multiple=True, help="Only this site; give it once for each.")
@click.option("--real-only", is_flag=True, help="Leave out simulated samples.")
@click.option("--with-invalid", is_flag=True, help="Include samples that the device found invalid.")
@json_option
def cohort(
    fleet: "Fleet",
    out: Path,
    assay: str | None,
    sites: tuple[str, ...],
    real_only: bool,
    with_invalid: bool,
    as_json: bool,
) -> None:
    """Write the samples that have a confirmed diagnosis as a cohort, for `train`."""
    from training.fleet.exports.cohort import write_cohorts
    from training.fleet.review.diagnoses import some_of

    os.umask(0o077)
    with fleet.database.reading() as connection:
        cohorts = write_cohorts(
            connection, out, assay=assay, sites=sites, real_only=real_only, with_invalid=with_invalid
        )
    for written in cohorts:
        if written.samples:
            mark = " All are simulated." if written.simulated == written.samples else ""
            tell(
                as_json,
                asdict(written),
                f"Wrote {written.samples} {written.assay} samples to {written.cohort}.{mark}",
            )
        if 0 < written.simulated < written.samples:
            note(
                f"{written.simulated} are simulated, so a model trained on them is too; --real-only leaves them out."
            )
        if written.doubtful:
            note(
                f"Left out {written.doubtful} {written.assay} samples whose diagnosis may be another person's. "
                "To confirm them, use the Attention page, or import each site's sheet again with --site."
            )
        if written.lost:
            print_error(f"left out, as the sample is missing or unreadable: {some_of(written.lost)}")
    if any(written.lost for written in cohorts) or not any(written.samples for written in cohorts):
        raise SystemExit(1)


@click.command()
@with_fleet
@click.option(
    "--csv", "form", flag_value="csv", default=True, help="A table for a spreadsheet (the default)."
)
@click.option("--fhir", "form", flag_value="fhir", help="A FHIR R4 transaction.")
@click.option("--json", "form", flag_value="json", help="JSON, one object a line.")
@click.option("--out", metavar="FILE", type=Path, help="Write this file, instead of printing.")
@click.option(
    "--since",
    metavar="YYYY-MM-DD",
    type=_DAY,
    help="Only results that arrived or changed on or after this day.",
)
@click.option("--until", metavar="YYYY-MM-DD", type=_DAY, help="Only those received on or before this day.")
def export(
    fleet: "Fleet", form: str, out: Path | None, since: datetime | None, until: datetime | None
) -> None:
    """Print every result, with its corrections, decision and diagnosis."""
    from training.fleet.db.results import load_results
    from training.fleet.exports.fhir import write_transaction
    from training.fleet.exports.results import in_period, write_csv, write_json
    from training.fleet.sites import person_names

    def write(stream: TextIO) -> None:
        with fleet.database.reading() as connection:
            chosen = in_period(since and since.date(), until and until.date())
            writers = {
                "csv": lambda: write_csv(stream, connection, chosen),
                "json": lambda: write_json(stream, connection, chosen),
                "fhir": lambda: write_transaction(
                    stream, load_results(connection, chosen), fleet.id, person_names(connection)
                ),
            }
            writers[form]()

    if out is None:
        write(sys.stdout)
        return
    require_outside(fleet, out)
    _require_export_file(out, form)
    os.umask(0o077)
    staged = out.with_name(f".{out.name}.part")
    try:
        # Excel takes a CSV file for UTF-8 only if it starts with the mark.
        with staged.open("w", encoding="utf-8-sig" if form == "csv" else "utf-8", newline="") as stream:
            write(stream)
        staged.replace(out)
    finally:
        staged.unlink(missing_ok=True)


def _require_export_file(out: Path, form: str) -> None:
    if form == "csv" and out.suffix.lower() in (".json", ".jsonl", ".xls", ".xlsx"):
        raise InputError(f"{out}: the export is CSV; name a .csv file, or give --json or --fhir")
    if out.is_file():
        with out.open("rb") as stream:
            start = stream.read(64).removeprefix(BOM_UTF8)
        if start and not start.startswith(_EXPORT_STARTS):
            raise InputError(f"{out}: the file exists, and is not an earlier export; name a new one")
