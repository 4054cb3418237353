"""Which filters are alike: the distance matrix, and misclassified samples. Every test given here is valid."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from PIL import Image, ImageOps
from scipy.cluster.hierarchy import dendrogram, linkage
from scipy.spatial.distance import pdist, squareform

from models.assays.filter.features import used_tiles
from models.assays.filter.holder import as_bytes, register
from models.assays.filter.recipe import FilterRecipe
from models.assays.filter.tiles import PAPER_GRID
from models.records.samples import Floats, Photo
from training.evaluate.cases import Cases
from training.evaluate.comparison import spread_over_subjects
from training.evaluate.factors import MAX_LEVELS
from training.evaluate.wording import counted, only_first, percent, some_drawn
from training.report.blocks import Block, Key, Picture, Plot, Strip, data_uri
from training.report.groups import shown_factors
from training.report.plotting import colour, new_axes, panel, short, short_names
from training.report.tiles import tile_table

MAX_CLUSTERED = 400
MAX_MISCLASSIFIED = 20
NEIGHBOURS = 3
_THUMBNAIL_PX = 256


def distance_matrix(cases: Cases) -> Iterator[Block]:
    table, what = tile_table(cases)
    shown = spread_over_subjects(cases.labels, cases.groups, MAX_CLUSTERED)
    if len(shown) < 3 or not (apart := pdist(table[shown])).any():
        return
    apart /= apart.max()
    tree = dendrogram(linkage(apart, "average"), no_plot=True)
    order = shown[tree["leaves"]]
    matrix = new_axes(3.2, 0.3, 0.5)
    wrong, classes = (matrix.inset_axes((left, 0, 0.035, 1)) for left in (-0.09, -0.048))
    branches, scale = matrix.inset_axes((1.01, 0, 0.2, 1)), matrix.inset_axes((0.05, -0.06, 0.9, 0.035))
    matrix.set_position((0.08, 0.18, 0.74, 0.8))
    for axes in (wrong, classes, matrix, branches):
        axes.axis("off")
    style: dict[str, Any] = {"aspect": "auto", "interpolation": "none"}
    image = matrix.imshow(squareform(apart)[np.ix_(tree["leaves"], tree["leaves"])], cmap="viridis", **style)
    palette = ListedColormap([colour(label) for label in range(len(cases.names))])
    classes.imshow(cases.labels[order, None], cmap=palette, vmin=-0.5, vmax=len(cases.names) - 0.5, **style)
    wrong.hlines(np.flatnonzero(~cases.right[order]), 0, 1, color="black", linewidth=1)
    # scipy puts its leaves at 5, 15, 25...
    places = (np.pad(tree["icoord"], ((0, 0), (0, 1)), constant_values=np.nan).ravel() - 5) / 10
    branches.plot(np.pad(tree["dcoord"], ((0, 0), (0, 1))).ravel(), places, color="black", linewidth=0.3)
    branches.set_xlim(left=0)
    for axes in (wrong, branches):
        axes.set_ylim(len(order) - 0.5, -0.5)
    matrix.figure.colorbar(
        image, scale, orientation="horizontal", label="Distance, as a share of the largest"
    )
    yield Plot(
        "Distances between samples, clustered",
        [panel(matrix, "")],
        [Key("■", colour(at), cases.names[at]) for at in cases.present[:MAX_LEVELS]],
        f"Euclidean distances between the {what}, ordered by average linkage, with the dendrogram on the right. Dark "
        "blocks are groups of similar filters. The strip gives each sample's true label, and a black dash beside it "
        "marks a misclassified one." + some_drawn(len(shown), len(cases)),
    )


def misclassified(cases: Cases) -> Iterator[Block]:
    wrong = np.flatnonzero(~cases.right)
    if not len(wrong):
        yield "No valid sample was misclassified."
        return
    sureness = np.exp(cases.log_probabilities.max(axis=1))
    shown = wrong[np.lexsort((-sureness[wrong], ~cases.wrong[wrong]))][:MAX_MISCLASSIFIED]
    table, what = tile_table(cases)
    draw, shows = partial(_photo, cases), "Photos are upright, with their contrast stretched."
    if not isinstance(cases.cohort.entries[0].load(), Photo):
        draw, shows = partial(_tile_map, table), "Tiles are blue under the cohort's mean, and red over it."
    yield (
        f"The likeliest class was wrong for {counted(len(wrong), 'sample')}, and {cases.wrong[wrong].sum():,} of "
        f"those got a wrong result. Those come first, then the surest. Beside each are its nearest neighbours "
        f"among other subjects, by the {what}. {shows}" + only_first(MAX_MISCLASSIFIED, len(wrong), "samples")
    )
    names = short_names(cases.names, 40)
    for at in shown.tolist():
        apart = np.linalg.norm(table - table[at], axis=1)
        others = np.flatnonzero(cases.groups != cases.groups[at])
        nearest = others[np.argsort(apart[others], kind="stable")[:NEIGHBOURS]].tolist()
        outcome = (
            "a wrong result" if cases.wrong[at] else "the right finding" if cases.answered[at] else "referred"
        )
        yield Strip(
            f"{names[cases.labels[at]]} taken for {names[cases.guesses[at]]} "
            f"(probability {percent(sureness[at])}), {outcome}",
            [
                _exhibit(cases, at, "the sample", draw),
                *(_exhibit(cases, near, f"distance {apart[near]:.2f}", draw) for near in nearest),
            ],
        )


def _photo(cases: Cases, at: int) -> Image.Image:
    photo = cast(Photo, cases.cohort.entries[cases.places[at]].load())
    upright, _ = register(as_bytes(photo.pixels), cast(FilterRecipe, cases.bundle.recipe).cropped)
    image = Image.fromarray(upright).resize((_THUMBNAIL_PX, _THUMBNAIL_PX), Image.Resampling.BOX)
    disc = Image.radial_gradient("L").point(lambda level: 255 * (level < 175)).resize(image.size)
    stretched = ImageOps.autocontrast(image, cutoff=0.1, mask=disc)
    return Image.composite(stretched, Image.new("L", image.size, 255), disc)


def _tile_map(table: Floats, at: int) -> Image.Image:
    departures = table - table.mean(axis=0)
    grid = np.zeros((PAPER_GRID, PAPER_GRID))
    grid[used_tiles(PAPER_GRID)] = departures[at] / (np.abs(departures).max() or 1)
    image = Image.fromarray(colormaps["RdBu_r"]((grid + 1) / 2, bytes=True)).convert("RGB")
    return image.resize((288, 288), Image.Resampling.NEAREST)  # tiles that fall on JPEG's blocks stay sharp


def _exhibit(cases: Cases, at: int, role: str, draw: Callable[[int], Image.Image]) -> Picture:
    stream = io.BytesIO()
    draw(at).save(stream, "JPEG", quality=60)
    details = [
        f"{short(factor.name)} {short(factor.values[factor.codes[at]])}"
        for factor in shown_factors(cases)[0][:4]
    ]
    note = "; ".join([short(cases.subjects[at], 40), short(cases.source(at), 40), *details])
    return Picture(
        f"{short(cases.names[cases.labels[at]])}: {role}", data_uri("image/jpeg", stream.getvalue()), note
    )
