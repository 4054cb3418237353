"""`breathprint-lab render`."""

from pathlib import Path

import click

from models.errors import InputError
from models.io.console import printable

_MARGIN = 1.04  # a fitted filter is this much wider than its particles, since the rim is not analysed


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder.")
@click.option("--centre", type=(float, float), help="Of the filter, in the files' units.  [default: fitted]")
@click.option("--radius", type=click.FloatRange(0, min_open=True), help="Likewise.  [default: fitted]")
@click.option("--cropped", is_flag=True, help="Draw the disc alone, without the holder.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if a table leaves it open.")
def command(
    files: tuple[Path, ...],
    out: Path,
    centre: tuple[float, float] | None,
    radius: float | None,
    cropped: bool,
    decimal: str | None,
) -> None:
    """Draw CFD particles as filter photos: Fluent particle samples (.dpm), or tables of x and y.

    Writes OUT/NAME.png, marked as simulated, and OUT/concentration/NAME.png. One filter is fitted to all
    FILES together, so that their pictures can be compared.
    """
    import numpy as np

    from models.errors import naming
    from models.io.cohort_writer import write_sample
    from models.records.samples import Photo
    from training.filter_tools.particle_files import plane_axes, read_particles, without_strays
    from training.filter_tools.plots import plot_concentration
    from training.simulate.photo import Scene, photograph

    if len({file.stem.casefold() for file in files}) < len(files):
        raise InputError("two of the files have the same name, so one picture would replace the other")
    clouds = [read_particles(file, decimal) for file in files]
    if len({len(cloud) for cloud in clouds}) > 1:
        raise InputError("some of the files have three coordinates, and some two")
    with naming(files[0] if len(files) == 1 else "the files together"):
        axes = plane_axes(np.hstack(clouds))
    clouds = [axes @ cloud for cloud in clouds]
    every = without_strays(np.hstack(clouds))
    middle = np.array(centre or (every.min(axis=1) + every.max(axis=1)) / 2)[:, None]
    radius = radius or _MARGIN * float(np.hypot(*(every - middle)).max())
    if not 0 < radius < np.inf:
        raise InputError("the particles span no area, so give --radius")
    clouds = [(cloud - middle) / radius for cloud in clouds]
    landed = [cloud[:, np.hypot(*cloud) < 1] for cloud in clouds]
    for file, points in zip(files, landed, strict=True):
        if not points.size:
            raise InputError(f"{file}: no particle is within --radius of --centre")

    (out / "concentration").mkdir(parents=True, exist_ok=True)
    scene = Scene(radius=0.5) if cropped else Scene()
    for file, cloud, points in zip(files, clouds, landed, strict=True):
        photo = Photo(photograph(points, np.random.default_rng(0), scene), simulated=True)
        written = write_sample(out / file.stem, photo)
        plot_concentration(out / "concentration" / written.name, points)
        click.echo(printable(f"{written}: {points.shape[1]:,} of {cloud.shape[1]:,} particles"))
    click.echo(f"The filter was --centre {middle[0, 0]:.6g} {middle[1, 0]:.6g} --radius {radius:.6g}")
