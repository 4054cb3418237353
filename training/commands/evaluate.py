"""`breathprint-lab evaluate`."""

from pathlib import Path

import click

from models.io.readers.options import ReadOptions, read_options
from training.commands._outputs import Outputs, output_options


@click.command()
@click.argument("bundle_path", metavar="BUNDLE", type=Path)
@click.argument("cohort_path", metavar="COHORT", type=Path)
@output_options
@click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
@read_options
def command(
    bundle_path: Path, cohort_path: Path, outputs: Outputs, dask: str | None, reading: ReadOptions
) -> None:
    """Judge a model on a labelled cohort, leaving out subjects that it was trained on."""
    from models.analysis.model import load_model
    from training.data.cohort import read_cohort
    from training.evaluate.assessment import Assessment
    from training.evaluate.cases import Cases
    from training.evaluate.overlap import find_overlap, fingerprint_path
    from training.workers import cluster

    model = load_model(bundle_path)
    outputs.check([cohort_path, bundle_path, fingerprint_path(bundle_path)], {})
    cohort = read_cohort(cohort_path, reading, for_training=False)
    outputs.check_cohort(cohort, {})
    with cluster(dask):
        cases = Cases.analyzed(cohort, model)
        outputs.say(f"Model {model.bundle.id} ({model.bundle.method}) on {cohort_path}.")
        outputs.write(Assessment.of_new_cohort(cases, find_overlap(bundle_path, model.bundle.id, cohort)))
