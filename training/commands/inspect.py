"""`breathprint-lab inspect`."""

from pathlib import Path

import click

from models.errors import InputError
from models.io.console import BAD_INPUT, json_option, print_error, print_json, printable
from models.io.readers.options import ReadOptions, read_options


@click.command()
@click.argument("files", metavar="FILE...", type=Path, nargs=-1, required=True)
@read_options
@json_option
def command(files: tuple[Path, ...], reading: ReadOptions, as_json: bool) -> None:
    """Show how an instrument file, photo or cohort is read."""
    from msgspec import to_builtins

    from training.data.summary import describe, summarize

    failed = False
    for path in files:
        try:
            summary, errors = summarize(path, reading)
        except InputError as error:
            errors = [error]
        else:
            if as_json:
                print_json(to_builtins(summary))
            else:
                print("\n  ".join(map(printable, describe(summary))))
        for problem in errors:
            print_error(str(problem))
            failed = True
    if failed:
        raise SystemExit(BAD_INPUT)
