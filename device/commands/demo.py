"""`breathprint demo`"""

from pathlib import Path

import click

from device.commands._records import record_line
from models.io.console import json_option, print_json, printable


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="breathprint-demo",
    show_default=True,
    help="Where the screens are saved.",
)
@json_option
def command(out: Path, as_json: bool) -> None:
    """Run both assays end to end on emulated hardware. The samples are simulated."""
    from device.demo import run_demo

    def say(text: str) -> None:
        if not as_json:
            click.echo(text)

    say("Emulated hardware, simulated samples and demo models. For research use only.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        folder = out
    except OSError:
        if click.get_current_context().get_parameter_source("out") is not click.core.ParameterSource.DEFAULT:
            raise
        import tempfile

        folder = Path(tempfile.mkdtemp(prefix="breathprint-demo-"))  # run from a folder that is read-only
    for test in run_demo(folder):
        if test.display:
            say(f"\n{test.display}")
        if as_json:
            print_json(test.record.to_json())
        say(record_line(test.record))
    say(f"\nThe screens are in {printable(str(folder))}.")
    say("To press the buttons yourself, in a browser: breathprint run --emulate")
