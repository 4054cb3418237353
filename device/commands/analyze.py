"""`breathprint analyze`."""

from pathlib import Path

import click

from models.errors import InputError
from models.io.console import BAD_INPUT, json_option, print_error, print_json, printable, show_probability
from models.io.readers.options import ReadOptions, read_options


@click.command()
@click.option("--model", metavar="BUNDLE|demo", required=True, help="A bundle, or the simulated demo models.")
@click.argument("files", metavar="FILE...", type=Path, nargs=-1, required=True)
@read_options
@json_option
def command(model: str, files: tuple[Path, ...], reading: ReadOptions, as_json: bool) -> None:
    """Analyze photos, spectra or cohort tables: one record a test, in order."""
    from device.batch import analyze_files

    failed = False
    for answer in analyze_files(None if model == "demo" else Path(model), files, reading):
        if isinstance(answer, InputError):
            print_error(str(answer))
            failed = True
            continue
        source, record = answer
        if as_json:
            print_json({"source": source, **record.to_json()})
            continue
        parts = [f"{source}:", "[simulated]" if record.simulated else "", record.outcome]
        if record.label and record.probabilities:
            parts += [f"{record.label} (p = {show_probability(record.probabilities[record.label])})."]
            parts += [record.explanation.summary] if record.explanation else []
        else:
            parts += [f"({record.code}).", record.message]
        print(printable(" ".join(filter(None, parts))))
    if failed:
        raise SystemExit(BAD_INPUT)
