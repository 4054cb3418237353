"""`breathprint-lab evaluate`."""

from pathlib import Path

import click

from models.io.console import printable
from models.io.readers.options import ReadOptions, read_options
from training.commands._outputs import Outputs, output_options
from training.settings import RANGES


@click.command()
@click.argument("bundle_path", metavar="BUNDLE", type=Path)
@click.argument("cohort_path", metavar="COHORT", type=Path)
@click.option(
    "--against", metavar="OTHER_BUNDLE", type=Path, help="Compare with this model on the same subjects."
)
@click.option(
    "--acquisitions",
    metavar="N",
    type=RANGES["acquisitions"],
    help="Spectrum: pool each subject's spectra into tests of N.",
)
@output_options
@click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
@read_options
def command(
    bundle_path: Path,
    cohort_path: Path,
    against: Path | None,
    acquisitions: int | None,
    outputs: Outputs,
    dask: str | None,
    reading: ReadOptions,
) -> None:
    """Judge a model on a labelled cohort, leaving out subjects that it was trained on.

    A failure is noted in BUNDLE.evaluations, and then keeps the model from being published or installed.
    """
    from models.analysis.model import load_model
    from models.analysis.objections import failures_path
    from training.api import evaluate
    from training.data.cohort import read_cohort
    from training.evaluate.overlap import fingerprint_path
    from training.workers import cluster

    paths = [bundle_path, against] if against else [bundle_path]
    for path in paths:
        load_model(path)  # a bad bundle is refused before a large cohort is read
    outputs.check([cohort_path, *paths, *map(fingerprint_path, paths), *map(failures_path, paths)], {})
    cohort = read_cohort(cohort_path, reading, for_training=False)
    outputs.check_cohort(cohort, {})
    with cluster(dask):
        run = evaluate(
            bundle_path, cohort, against=against, acquisitions=acquisitions, prevalence=outputs.prevalence
        )
        outputs.say(f"Model {run.model.bundle.id} ({run.model.bundle.method}) on {cohort_path}.")
        outputs.write(run.assessment, run.verdict)
    for note in (*run.assessment.whole_cohort.cohort.notes[len(cohort.notes) :], *run.notes):
        click.echo(printable(note), err=True)
