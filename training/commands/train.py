"""`breathprint-lab train`."""

from pathlib import Path
from typing import Any

import click

from models.io.console import printable
from models.io.readers.options import ReadOptions, read_options
from training.commands._outputs import Outputs, output_options
from training.settings import RANGES


@click.command()
@click.argument("paths", metavar="COHORT...", type=Path, nargs=-1, required=True)
@click.option("--out", metavar="BUNDLE", type=Path, required=True, help="The model file to write.")
@click.option("--paper", is_flag=True, help="Follow the published recipe instead of the default.")
@click.option("--healthy", metavar="LABEL", help="The healthy class, unless it has a name such as healthy.")
@click.option(
    "--negative",
    metavar="LABEL",
    multiple=True,
    help="A class that a negative finding clears; give it once for each.  [default: the healthy class]",
)
@click.option("--labels-only", is_flag=True, help="Give labels, and no positive or negative findings.")
@click.option(
    "--target-accuracy",
    type=RANGES["target_accuracy"],
    default=0.95,
    show_default=True,
    help="How often labels must be right, and the default of the next two options.",
)
@click.option(
    "--sensitivity",
    type=RANGES["sensitivity"],
    help="The share of each positive class that is not called negative.",
)
@click.option(
    "--specificity", type=RANGES["specificity"], help="The share of the well who are not called positive."
)
@click.option(
    "--acquisitions",
    metavar="N",
    type=RANGES["acquisitions"],
    help="Spectrum: pool each subject's spectra into tests of N.",
)
@click.option(
    "--separate-spots/--same-spot",
    default=None,
    help="Spectrum: whether a test's acquisitions lit different spots.  [default: as the cohort says, or separate]",
)
@click.option(
    "--hold-out",
    metavar="COLUMN",
    help="Validate on whole values of this column, or on `subject` alone.  "
    "[default: site, device, instrument, batch or lot, if the cohort allows it]",
)
@click.option("--seed", type=RANGES["seed"], default=0, show_default=True, help="Fixes the folds.")
@click.option("--cropped", is_flag=True, help="Filter: the pictures are already cropped to the disc.")
@click.option("--site-dim", type=RANGES["site_dim"], help="Spectrum, --paper: d.  [default: 6]")
@click.option("--theta", type=RANGES["theta"], help="Spectrum, --paper: θ.  [default: 1.5]")
@click.option("--bond-dim", type=RANGES["bond_dim"], help="Spectrum: χ.")
@output_options
@click.option("--sweep", is_flag=True, help="Spectrum: add accuracy against χ, d and θ to the report. Slow.")
@click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
@read_options
def command(
    paths: tuple[Path, ...],
    out: Path,
    outputs: Outputs,
    dask: str | None,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Fit a model to a cohort, validate it on unseen subjects and write its bundle.

    To adapt a model to a new site, give the first cohort and then the local one.
    """
    from training.api import train
    from training.data.cohort import read_cohort
    from training.data.merge import merge_cohorts
    from training.evaluate.overlap import fingerprint_path
    from training.workers import cluster

    writes = {"--out": out, "the fingerprint file": fingerprint_path(out)}
    outputs.check(paths, writes)
    # A local cohort need not hold every class.
    cohort = merge_cohorts([read_cohort(path, reading, for_training=len(paths) == 1) for path in paths])
    outputs.check_cohort(cohort, writes)
    with cluster(dask):
        run = train(cohort, prevalence=outputs.prevalence, **settings)
        for note in run.trained.cohort.notes[len(cohort.notes) :]:
            click.echo(printable(note), err=True)
        run.save(out)
        bundle = run.model.bundle
        healthy = f" The healthy class is {bundle.healthy}." if bundle.healthy else ""
        outputs.say(f"Wrote {out}: model {bundle.id} ({bundle.method}).{healthy}")
        try:
            outputs.write(run.assessment, run.verdict)
        except BrokenPipeError:
            raise
        except (
            Exception
        ) as error:  # whatever it was, the user must know that the training need not be repeated
            raise click.ClickException(
                printable(
                    f"the bundle {out} is complete, but what follows it failed: {str(error) or repr(error)}"
                )
            ) from error
    for limit in bundle.card.limits:
        outputs.say(limit)
