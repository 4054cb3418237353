"""`breathprint-lab simulate filter`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from models.errors import InputError
from training.simulate import designs
from training.simulate.designs import DEFAULT_PER_GRADE, DEFAULT_SITE, PAPER_DESIGNS, SITES, UPPER_AIRWAYS


@click.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--design",
    type=click.Choice(["population", *PAPER_DESIGNS]),
    default="population",
    show_default=True,
    help="Many slightly different lungs, or one lung under each of the paper's 108 or 324 conditions.",
)
@click.option(
    "--subjects",
    type=click.IntRange(1, 10_000),
    help=f"Lungs of each grade in a population.  [default: {DEFAULT_PER_GRADE}]",
)
@click.option(
    "--site",
    "sites",
    type=click.Choice(list(SITES)),
    multiple=True,
    default=[DEFAULT_SITE],
    show_default=True,
    help="Where the constriction is. This and the next three may be repeated.",
)
@click.option(
    "--flow", "flows_l_min", type=click.FloatRange(5, 90), multiple=True, help="Flow rate in L/min."
)
@click.option(
    "--particle", "diameters_um", type=click.FloatRange(0.05, 10), multiple=True, help="Diameter in µm."
)
@click.option("--upper-airway", "upper_airways", type=click.Choice(list(UPPER_AIRWAYS)), multiple=True)
def command(out: Path, seed: int, design: str, subjects: int | None, **levels: Any) -> None:
    """Photos of filters for grades D0 to D3, by tracking particles through a reduced-order airway.

    This is not the paper's large-eddy simulation, and no patient's data. Writes OUT/cohort.csv.
    """
    from rich.console import Console
    from rich.progress import track

    from models.io.cohort_writer import write_cohort
    from training.simulate.filter import simulate

    factors = designs.Factors(**levels)
    if not all(
        value > 0 for value in (*factors.flows_l_min, *factors.diameters_um)
    ):  # click's ranges let NaN through
        raise InputError("--flow and --particle take numbers")
    if design == "population":
        breaths = designs.population(subjects or DEFAULT_PER_GRADE, factors, seed)
    elif subjects:
        raise InputError(f"--subjects is for the population design; design {design} has one lung")
    else:
        given = {name: values for name, values in levels.items() if values}
        breaths = designs.factorial(replace(PAPER_DESIGNS[design], **given))
    console = Console(stderr=True)
    tests = track(simulate(breaths, seed), "Simulating", len(breaths), console=console, transient=True)
    click.echo(f"Wrote {len(breaths)} simulated photos and {write_cohort(out, tests)}")
