"""`breathprint analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from models.errors import InputError
from models.io.console import BAD_INPUT, json_option, print_error, print_json, printable, show_probability
from models.io.readers.options import ReadOptions, read_options

if TYPE_CHECKING:
    from models.records.record import Record


@click.command()
@click.option("--model", metavar="BUNDLE|demo", required=True, help="A bundle, or the simulated demo models.")
@click.argument("files", metavar="FILE...", type=Path, nargs=-1, required=True)
@read_options
@json_option
def command(model: str, files: tuple[Path, ...], reading: ReadOptions, as_json: bool) -> None:
    """Analyze photos, spectra or cohort tables: one record a test, in order."""
    from models.api import analyze_files, load_model

    failed = False
    for answer in analyze_files(None if model == "demo" else load_model(model), files, reading):
        if isinstance(answer, InputError):
            print_error(str(answer))
            failed = True
        elif isinstance(answer, UserWarning):
            print_error(str(answer), "Warning")
        elif as_json:
            print_json({"source": answer.source, **answer.record.to_json()})
        else:
            print(printable(f"{answer.source}: {_describe(answer.record)}"))
    if failed:
        raise SystemExit(BAD_INPUT)


def _describe(record: "Record") -> str:
    parts = ["[simulated]" if record.simulated else "", record.outcome]
    if record.outcome != "result":
        parts += [f"({record.code}).", record.message]
    if record.finding:
        parts += [f"{record.finding}{',' if record.label else '.'}"]
    if record.label and record.probabilities:
        # Beside a finding, a probability would be read as the chance of disease, which depends on prevalence.
        shown = "" if record.finding else f" (p = {show_probability(record.probabilities[record.label])})"
        parts += [f"{record.label}{shown}."]
    if record.chance_of_disease is not None and record.prevalence:
        chance = show_probability(max(record.chance_of_disease, 0.001))
        parts += [f"Chance of disease {chance}, at a prevalence of {record.prevalence:g}."]
    if record.outcome == "result" and record.explanation:
        parts += [record.explanation.summary]
    return " ".join(filter(None, parts))
