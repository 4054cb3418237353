"""`breathprint-lab evaluate`."""

from pathlib import Path

import click

from models.io.readers.options import ReadOptions, read_options
from training.commands._judging import Delivery, delivery_options


@click.command()
@click.argument("bundle_path", metavar="BUNDLE", type=Path)
@click.argument("cohort_path", metavar="COHORT", type=Path)
@delivery_options
@click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
@read_options
def command(
    bundle_path: Path, cohort_path: Path, delivery: Delivery, dask: str | None, reading: ReadOptions
) -> None:
    """Judge a model on a labelled cohort, leaving out subjects that it was trained on."""
    from models.analysis.model import load_model
    from training.evaluate.assessment import Assessment
    from training.evaluate.cases import Cases
    from training.evaluate.fingerprints import find_overlap, fingerprint_path
    from training.workers import cluster

    model = load_model(bundle_path)
    reads = [bundle_path, fingerprint_path(bundle_path)]
    cohort = delivery.read_cohort(cohort_path, reading, writes={}, reads=reads, for_training=False)
    with cluster(dask):
        cases = Cases.analyzed(cohort, model)
        delivery.say(f"Model {model.bundle.id} ({model.bundle.method}) on {cohort_path}.")
        delivery.deliver(Assessment.of_new_cohort(cases, find_overlap(bundle_path, model.bundle.id, cohort)))
