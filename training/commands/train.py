"""`breathprint-lab train`."""

from pathlib import Path
from typing import Any

import click

from models.console import json_option, print_json, printable
from models.errors import InputError
from models.readers.options import ReadOptions, read_options


@click.command()
@click.argument("cohort_path", metavar="COHORT", type=Path)
@click.option("--out", metavar="BUNDLE", type=Path, required=True, help="The model file to write.")
@click.option("--paper", is_flag=True, help="Follow the published recipe instead of the default.")
@click.option("--healthy", metavar="LABEL", help="The healthy class, unless it has a name such as healthy.")
@click.option(
    "--target-accuracy",
    type=click.FloatRange(0.5, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="How often results must be right; less certain samples are referred.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True, help="Fixes the folds."
)
@click.option("--cropped", is_flag=True, help="Filter: the pictures are already cropped to the disc.")
@click.option("--site-dim", type=click.IntRange(2, 16), help="Spectrum, --paper: d.  [default: 6]")
@click.option(
    "--theta", type=click.FloatRange(0, 4, min_open=True), help="Spectrum, --paper: θ.  [default: 1.5]"
)
@click.option("--bond-dim", type=click.IntRange(1, 64), help="Spectrum: χ.")
@click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
@read_options
@json_option
def command(
    cohort_path: Path, out: Path, dask: str | None, reading: ReadOptions, as_json: bool, **settings: Any
) -> None:
    """Fit a model to a cohort, validate it by subject and write its bundle."""
    from models.files import write_atomically
    from training.cohort import read_cohort
    from training.summary import describe_training, referral_warnings
    from training.train import train
    from training.trainer import TrainOptions
    from training.workers import cluster

    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out}: --out must name a file in a folder that exists")
    if out.resolve() == cohort_path.resolve():
        raise InputError(f"{out}: --out would overwrite the cohort")
    cohort = read_cohort(cohort_path, reading)
    for note in cohort.notes:
        click.echo(printable(note), err=True)
    with cluster(dask):
        trained = train(cohort, TrainOptions(**settings))
    write_atomically(out, trained.data)
    bundle = trained.model.bundle
    for line in referral_warnings(bundle) if as_json else [*describe_training(bundle), f"Wrote {out}."]:
        click.echo(printable(line), err=as_json)
    if as_json:
        about = {
            "model": bundle.id,
            "assay": bundle.assay,
            "method": bundle.method,
            "classes": bundle.classes,
        }
        print_json({**about, "simulated": bundle.simulated, **bundle.evaluation})
