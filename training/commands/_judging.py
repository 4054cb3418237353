"""What `train` and `evaluate` share: the options for the verdict and the report, and delivering them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from models.errors import InputError
from models.io.console import json_option, print_json, printable
from models.io.readers.options import ReadOptions

if TYPE_CHECKING:
    from training.data.cohort import Cohort
    from training.evaluate.assessment import Assessment

Command = Callable[..., Any]


@dataclass(frozen=True)
class Delivery:
    report: Path | None
    predictions: Path | None
    prevalence: float | None
    region: tuple[int, int] | None  # row and column, from 0
    as_json: bool
    sweep: bool = False

    def read_cohort(
        self,
        path: Path,
        reading: ReadOptions,
        *,
        writes: dict[str, Path],
        reads: list[Path],
        for_training: bool,
    ) -> "Cohort":
        """The cohort, once it is sure that every output can be written and would overwrite no input."""
        from training.data.cohort import read_cohort
        from training.evaluate.outputs import check_outputs

        for name, given in (("--sweep", self.sweep), ("--region", self.region)):
            if given and not self.report:
                raise InputError(f"{name} is for the report, so it needs --report")
        outputs = {**writes, "--report": self.report, "--predictions": self.predictions}
        check_outputs(outputs, [path, *reads])
        cohort = read_cohort(path, reading, for_training=for_training)
        check_outputs(outputs, cohort.files)
        for name, given, assay in (("--sweep", self.sweep, "spectrum"), ("--region", self.region, "filter")):
            if given and cohort.assay != assay:
                raise InputError(f"{name} is for the {assay} assay, and {path} holds {cohort.assay} samples")
        for note in cohort.notes:
            click.echo(printable(note), err=True)
        return cohort

    def say(self, line: str) -> None:
        click.echo(printable(line), err=self.as_json)

    def deliver(self, assessment: "Assessment") -> None:
        """The verdict is printed first, so that it survives a report that fails."""
        from models.io.files import write_atomically
        from training.evaluate.predictions import predictions_csv
        from training.evaluate.verdict import judge

        verdict = judge(assessment, self.prevalence)
        if self.as_json:
            print_json(verdict.json)
        for line in verdict.lines():
            self.say(line)
        if self.predictions:
            write_atomically(self.predictions, predictions_csv(assessment))
            self.say(f"Wrote {self.predictions}.")
        if self.report:
            from training.report import render_report

            page = render_report(assessment, verdict, self.prevalence, self.region, self.sweep)
            write_atomically(self.report, page)
            self.say(f"Wrote {self.report}.")


def _prevalence(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise click.BadParameter("give a share between 0 and 1, such as 0.02 or 2%")
    return share


def _region(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    tiles = {
        f"{row + 1},{column + 1}": (row, column)
        for row in range(6)
        for column in range(6)
        if row % 5 or column % 5
    }
    if (tile := tiles.get(text.replace(" ", ""))) is None:
        raise click.BadParameter("give a row and a column from 1 to 6, such as 1,4; the corners are not used")
    return tile


_OPTIONS = [
    click.option("--report", metavar="FILE", type=Path, help="Write the report, as one HTML file."),
    click.option("--predictions", metavar="FILE", type=Path, help="Write each sample's outcome, as CSV."),
    click.option(
        "--prevalence",
        metavar="SHARE",
        callback=_prevalence,
        help="Give predictive values at this prevalence.",
    ),
    click.option(
        "--region", metavar="ROW,COLUMN", callback=_region, help="Filter: the tile for the report's ANOVA."
    ),
    json_option,
]


def delivery_options(command: Command) -> Command:
    """Passes them to the command as `delivery`, with `sweep` if the command has that option."""

    @functools.wraps(command)
    def gather(*args: Any, **given: Any) -> Any:
        chosen = {name: given.pop(name) for name in Delivery.__dataclass_fields__ if name in given}
        return command(*args, delivery=Delivery(**chosen), **given)

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), gather)
