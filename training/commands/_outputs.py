"""What `train` and `evaluate` share: the options for the verdict and the report, and writing those."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from models.errors import InputError
from models.io.console import json_option, print_json, printable
from training.commands._writable import check_outputs
from training.settings import RANGES

if TYPE_CHECKING:
    from training.data.cohort import Cohort
    from training.evaluate.assessment import Assessment
    from training.evaluate.verdict import Verdict

Command = Callable[..., Any]


@dataclass(frozen=True)
class Outputs:
    report: Path | None
    predictions: Path | None
    prevalence: float | None
    region: tuple[int, int] | None  # row and column, from 0
    as_json: bool
    sweep: bool = False

    def check(self, reads: Iterable[Path], writes: Mapping[str, Path]) -> None:
        """Raises InputError unless these outputs, and the command's own `writes`, can be written."""
        for name, given in (("--sweep", self.sweep), ("--region", self.region)):
            if given and not self.report:
                raise InputError(f"{name} is for the report, so it needs --report")
        check_outputs({**writes, "--report": self.report, "--predictions": self.predictions}, reads)

    def check_cohort(self, cohort: "Cohort", writes: Mapping[str, Path]) -> None:
        """The checks that must wait until the cohort is read. Prints its notes."""
        self.check(cohort.files, writes)
        for name, given, assay in (("--sweep", self.sweep, "spectrum"), ("--region", self.region, "filter")):
            if given and cohort.assay != assay:
                raise InputError(f"{name} is for the {assay} assay, not for {cohort.assay} samples")
        for note in cohort.notes:
            click.echo(printable(note), err=True)

    def say(self, line: str) -> None:
        click.echo(printable(line), err=self.as_json)

    def write(self, assessment: "Assessment", verdict: "Verdict") -> None:
        """The verdict is printed first, so that it survives a report that fails."""
        from models.io.files import write_atomically
        from training.evaluate.predictions import predictions_csv
        from training.evaluate.verdict_json import verdict_json

        if self.as_json:
            print_json(verdict_json(assessment, verdict))
        for line in verdict.lines():
            self.say(line)
        if self.predictions:
            write_atomically(self.predictions, predictions_csv(assessment))
            self.say(f"Wrote {self.predictions}.")
        if self.report:
            from training.report.page import render_report

            write_atomically(self.report, render_report(assessment, verdict, self.region, self.sweep))
            self.say(f"Wrote {self.report}.")


def _region(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch("([1-6]),([1-6])", text.replace(" ", ""))
    if not match or {*match.groups()} <= {"1", "6"}:
        raise click.BadParameter("give a row and a column from 1 to 6, such as 1,4; the corners are not used")
    return int(match[1]) - 1, int(match[2]) - 1


_OPTIONS = [
    click.option("--report", metavar="FILE", type=Path, help="Write the report, as one HTML file."),
    click.option("--predictions", metavar="FILE", type=Path, help="Write each sample's outcome, as CSV."),
    click.option(
        "--prevalence", metavar="SHARE", type=RANGES["prevalence"], help="How common the disease is."
    ),
    click.option("--region", metavar="ROW,COLUMN", callback=_region, help="Filter: the tile for the ANOVA."),
    json_option,
]


def output_options(command: Command) -> Command:
    """Passes them to the command as `outputs`, with `sweep` if the command has that option."""

    @functools.wraps(command)
    def gather(*args: Any, **given: Any) -> Any:
        chosen = {name: given.pop(name) for name in Outputs.__dataclass_fields__ if name in given}
        return command(*args, outputs=Outputs(**chosen), **given)

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), gather)
