"""`breathprint-lab evaluate`."""

from pathlib import Path

import click

from models.io.console import printable
from models.io.readers.options import ReadOptions, read_options
from training.commands._outputs import Outputs, output_options


@click.command()
@click.argument("bundle_path", metavar="BUNDLE", type=Path)
@click.argument("cohort_path", metavar="COHORT", type=Path)
@click.option(
    "--against", metavar="OTHER_BUNDLE", type=Path, help="Compare with this model on the same subjects."
)
@click.option(
    "--acquisitions",
    metavar="N",
    type=click.IntRange(1, 100),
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
    from models.analysis.objections import failures_path, find_objections
    from models.errors import naming
    from training.data.cohort import read_cohort
    from training.data.pooling import pool
    from training.evaluate.assessment import Assessment
    from training.evaluate.cases import Cases
    from training.evaluate.fitness import keep_outcome, samples_digest
    from training.evaluate.overlap import find_overlap, fingerprint_path
    from training.evaluate.verdict import judge
    from training.workers import cluster

    model, other_model = load_model(bundle_path), against and load_model(against)
    bundle, paths = model.bundle, [bundle_path, against or bundle_path]
    outputs.check([cohort_path, *paths, *map(fingerprint_path, paths), *map(failures_path, paths)], {})
    cohort = read_cohort(cohort_path, reading, for_training=False)
    if acquisitions:
        cohort = pool(cohort, acquisitions)
    outputs.check_cohort(cohort, {})
    with cluster(dask):
        cases, overlap = Cases.analyzed(cohort, model), find_overlap(bundle_path, bundle.id, cohort)
        other = None
        if against and other_model:
            with naming(f"--against {against}"):
                other = Cases.analyzed(cohort, other_model)
            overlap |= find_overlap(against, other_model.bundle.id, cohort)
        earlier = find_objections(bundle, bundle_path, samples_digest(cohort))
        assessment = Assessment.of_new_cohort(cases, overlap, earlier, other)
        verdict = judge(assessment, outputs.prevalence)
        try:
            failed = keep_outcome(bundle_path, assessment, verdict)
            note = (
                f"The failure is noted in {failures_path(bundle_path)}. Keep that file beside the bundle."
                * failed
            )
        except OSError as error:
            note = (
                f"The outcome could not be noted ({error.filename}: {error.strerror}), so `publish` will not "
                "know it."
            )
        outputs.say(f"Model {bundle.id} ({bundle.method}) on {cohort_path}.")
        outputs.write(assessment, verdict)
    if note:
        click.echo(printable(note), err=True)
