"""`breathprint-lab simulate spectrum`."""

from pathlib import Path

import click

from models.io.console import json_option, print_json, printable


@click.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--subjects",
    type=click.IntRange(8, 100_000),
    default=130,
    show_default=True,
    help="How many, in the paper's proportions of 25 healthy, 24 benign, 24 early and 57 advanced.",
)
@click.option(
    "--acquisitions", type=click.IntRange(1, 100), default=1, show_default=True, help="Spectra in each test."
)
@click.option(
    "--other-chips", is_flag=True, help="Chips from another supplier, which add two broad bands of carbon."
)
@json_option
def command(out: Path, seed: int, subjects: int, acquisitions: int, other_chips: bool, as_json: bool) -> None:
    """Write a simulated cohort of breath spectra to OUT/cohort.csv."""
    from models.io.cohort_writer import write_cohort
    from training.simulate.spectrum import PAPER_SUBJECTS, simulate_cohort

    sizes = [round(subjects * size / sum(PAPER_SUBJECTS)) for size in PAPER_SUBJECTS[:-1]]
    sizes.append(subjects - sum(sizes))
    table = write_cohort(out, simulate_cohort(seed, sizes, acquisitions, other_chips))
    if as_json:
        print_json({"cohort": str(table), "subjects": subjects, "spectra": subjects * acquisitions})
    else:
        click.echo(
            printable(f"Wrote {subjects * acquisitions} simulated spectra of {subjects} subjects to {table}")
        )
