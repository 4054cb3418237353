"""The fractal dimensions of filters' tiles, and the ratio maps of them. Every test given here is valid."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from models.assays.filter.explanation import compare
from models.assays.filter.recipe import FilterRecipe
from models.assays.filter.tiles import PAPER_GRID
from models.records.samples import Floats
from training.evaluate.cases import Cases
from training.evaluate.factors import MAX_LEVELS
from training.evaluate.wording import only_first
from training.report.blocks import Block, Plot
from training.report.plotting import new_axes, panel


def tile_table(cases: Cases) -> tuple[Floats, str]:
    """(tests, 32) and what it holds. The default model ignores the dose, which raises every dimension alike."""
    dimensions = _dimensions(cases)
    if cast(FilterRecipe, cases.bundle.recipe).features == "paper":
        return dimensions, "32 tile dimensions"
    return dimensions - dimensions.mean(axis=1, keepdims=True), "32 tile dimensions (less each filter's mean)"


def ratio_maps(cases: Cases) -> Iterator[Block]:
    dimensions, shown = _dimensions(cases), cases.present[:MAX_LEVELS]
    has_healthy = cases.healthy in cases.present
    reference = (dimensions[cases.labels == cases.healthy] if has_healthy else dimensions).mean(axis=0)
    maps = [
        np.array(compare(dimensions[cases.labels == label].mean(axis=0), reference, "healthy").ratio, float)
        for label in shown
    ]
    reach = max(float(np.nan_to_num(np.abs(np.array(maps) - 1)).max()), 0.02)
    panels = []
    for label, ratios in zip(shown, maps, strict=True):
        axes, edges = new_axes(2.7, 0.3, 0.25), np.arange(PAPER_GRID + 1) + 0.5
        axes.pcolormesh(
            edges, edges, ratios, cmap="RdBu_r", vmin=1 - reach, vmax=1 + reach, ec="white", lw=0.5
        )
        for row, column in np.argwhere(~np.isnan(ratios)):
            ink = "white" if abs(ratios[row, column] - 1) > 0.6 * reach else "black"
            text = f"{ratios[row, column]:.{3 if reach < 0.1 else 2}f}"
            axes.text(column + 1, row + 1, text, color=ink, ha="center", va="center")
        axes.set(xticks=range(1, 7), yticks=range(1, 7), ylim=(6.5, 0.5))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        panels.append(panel(axes, cases.names[label]))
    yield Plot(
        "Mean fractal dimension of each tile, by class",
        panels,
        (),
        f"As a ratio to the mean of {cases.bundle.healthy if has_healthy else 'all samples'} in this cohort, after "
        "allowing for the dose. Under 1 (blue), the deposit fills the tile less. Row 1 is at the index mark. Blank "
        "tiles are corners, or empty in the reference."
        + only_first(MAX_LEVELS, len(cases.present), "classes"),
    )


def _dimensions(cases: Cases) -> Floats:
    return np.array([cases.features(at).measures["dimensions"] for at in range(len(cases))])
