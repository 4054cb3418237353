"""Figures of one filter."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.ndimage import gaussian_filter

from models.assays.filter.box_count import BoxCounts
from models.io.files import write_atomically
from models.records.samples import Bools, Floats

_COLOURS = colormaps["viridis"]


def plot_box_counts(path: Path, mask: Bools, counted: Sequence[BoxCounts]) -> None:
    """A row for each grid: the mask, each tile's dimension, and the fits that gave them."""
    figure = Figure(figsize=(14, 4.4 * len(counted)), layout="constrained")
    rows = figure.subplots(len(counted), 3, squeeze=False)
    for (left, middle, right), boxes in zip(rows, counted, strict=True):
        dimensions = boxes.dimensions()
        _draw_mask(left, mask, len(dimensions))
        _draw_tiles(middle, dimensions)
        _draw_fits(right, boxes, dimensions)
    _save(figure, path)


def plot_concentration(path: Path, points: Floats) -> None:
    """`points` is (2, particles) in disc radii."""
    bins, sigma_bins = 200, 3
    counts = np.histogram2d(points[1], points[0], bins, [(-1, 1), (-1, 1)])[0]
    relative = gaussian_filter(counts, sigma_bins) * (np.pi / 4 * bins**2) / counts.sum()
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(relative, origin="lower", extent=(-1, 1, -1, 1), cmap=_COLOURS, vmin=0)
    image.set_clip_path(Circle((0, 0), 1, transform=axes.transData))
    axes.set(title=f"{int(counts.sum()):,} simulated particles", xlabel="filter radii", ylabel="filter radii")
    figure.colorbar(image, label="concentration ÷ the filter's mean")
    _save(figure, path)


def _draw_mask(axes: Axes, mask: Bools, grid: int) -> None:
    axes.imshow(mask.view(np.uint8), cmap="gray_r", vmin=0, vmax=1, interpolation_stage="data")
    for draw, size in zip((axes.axhline, axes.axvline), mask.shape, strict=True):
        for line in range(1, grid):
            draw(line * (size // grid) - 0.5, color="tab:red", linewidth=0.6)
    axes.set(title=f"Mask, {grid} × {grid} tiles", xticks=[], yticks=[])


def _draw_tiles(axes: Axes, dimensions: Floats) -> None:
    grid = len(dimensions)
    image = axes.imshow(dimensions, cmap=_COLOURS, vmin=0, vmax=2, extent=(0.5, grid + 0.5, grid + 0.5, 0.5))
    if grid <= 12:
        for (row, column), value in np.ndenumerate(dimensions):
            colour, size = "black" if value > 1.2 else "white", min(10, 80 / grid)
            axes.text(column + 1, row + 1, f"{value:.2f}", ha="center", va="center", color=colour, size=size)
    axes.set(title="Box-counting dimension", xlabel="column", ylabel="row")
    axes.figure.colorbar(image)


def _draw_fits(axes: Axes, boxes: BoxCounts, dimensions: Floats) -> None:
    scale = boxes.across / np.exp(np.log(boxes.across).mean())
    for counts, dimension in zip(boxes.counts.reshape(dimensions.size, -1), dimensions.ravel(), strict=True):
        if counts.all():
            colour = _COLOURS(dimension / 2)
            axes.plot(
                boxes.sizes, np.exp(np.log(counts).mean()) * scale**dimension, color=colour, linewidth=0.6
            )
            axes.plot(boxes.sizes, counts, ".", color=colour, markersize=4)
    axes.set(title="Counts and fit of each tile", xlabel="box size (pixels)", ylabel="boxes with deposit")
    axes.set(xscale="log", yscale="log", ylim=(0.8, 1.5 * boxes.across[0] ** 2))
    axes.set_xticks(boxes.sizes, map(str, boxes.sizes))
    axes.set_xticks([], minor=True)


def _save(figure: Figure, path: Path) -> None:
    file = io.BytesIO()
    figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)
    write_atomically(path, file.getvalue())
