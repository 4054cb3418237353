"""`breathprint-lab fractal`."""

from pathlib import Path

import click

from models.errors import InputError
from models.io.console import json_option, print_json


@click.command()
@click.argument("image", type=click.Path(path_type=Path))
@click.option(
    "--grid",
    "grids",
    type=click.IntRange(1, 48),
    multiple=True,
    default=[6],
    show_default=True,
    help="Tiles on each side. Repeat it for several resolutions.",
)
@click.option("--mask", "is_mask", is_flag=True, help="IMAGE is a mask: its non-zero pixels are deposit.")
@click.option("--cropped", is_flag=True, help="IMAGE shows the upright disc alone, without the holder.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the mask, tile map and log-log fits in this PNG, SVG or PDF file.",
)
@json_option
def command(
    image: Path, grids: tuple[int, ...], is_mask: bool, cropped: bool, plot: Path | None, as_json: bool
) -> None:
    """Print the box-counting dimension of each tile of a filter photo, top row first."""
    from models.assays.filter.box_count import count_boxes
    from training.filter_tools.masks import find_mask, read_mask

    if is_mask and cropped:
        raise InputError("--cropped is for photos; a --mask is always counted whole")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {plot}: the name must end in .png, .svg or .pdf")
    mask = read_mask(image) if is_mask else find_mask(image, cropped)
    if is_mask and mask.mean() > 0.5:
        click.echo(f"Warning: {mask.mean():.0%} of the mask is deposit. It may be inverted.", err=True)
    if plot and plot.exists() and plot.samefile(image):
        raise InputError(f"--plot {plot}: that would overwrite the image")
    try:
        counted = [count_boxes(mask, grid) for grid in grids]
    except ValueError as error:
        raise InputError(f"{image}: it is too small for that --grid: {error}") from error
    if plot:
        from training.filter_tools.plots import plot_box_counts

        plot_box_counts(plot, mask, counted)
    for grid, boxes in zip(grids, counted, strict=True):
        dimensions = boxes.dimensions().tolist()
        if as_json:
            counts = {"box_sizes": boxes.sizes, "counts": boxes.counts.tolist()}
            print_json({"grid": grid, "dimensions": dimensions, **counts})
        else:
            click.echo(f"{grid} × {grid} tiles, boxes of {boxes.sizes[0]} to {boxes.sizes[-1]} pixels")
            click.echo("\n".join(" ".join(f"{value:6.3f}" for value in row) for row in dimensions))
