"""One tile's dimension against each factor: box plots, ANOVA and Tukey's test. Every test given here is valid."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from models.assays.filter.explanation import region_name
from models.assays.filter.tiles import PAPER_GRID, TILES
from models.records.samples import Floats
from training.evaluate.anova import analyze_variance, f_ratio, subject_means
from training.evaluate.cases import Cases
from training.evaluate.factors import MAX_LEVELS
from training.evaluate.wording import listed
from training.report.blocks import Block, Cell, Plot, Table
from training.report.groups import shown_factors
from training.report.plotting import GREY, new_axes, panel, short_names
from training.report.tiles import tile_table

# A factor, the names of its levels, and the subjects' means at each.
Study = tuple[str, Sequence[str], dict[int, Floats]]


def region_of_interest(cases: Cases, region: tuple[int, int] | None) -> Iterator[Block]:
    table, what = tile_table(cases)
    ratios = [f_ratio(subject_means(values, cases.labels, cases.groups)) for values in table.T]
    row, column = region or TILES[int(np.argmax(ratios))]
    values = table[:, TILES.index((row, column))]
    tried = 1 if region else len(TILES)
    factors, more = shown_factors(cases)
    why = f"the tile that differs most by class, so the tests of the label are corrected for {tried} tries; "
    yield (
        f"Row {row + 1}, column {column + 1} ({region_name(row, column, PAPER_GRID)}) of the {what}. "
        + ("" if region else f"It is {why}--region names one in advance. ")
        + "A subject counts once at each level, by its mean. Where subjects appear at several levels of a factor, "
        f"the test ignores that pairing and is cautious.{more}"
    )
    studies: list[Study] = []
    for title, names, codes in [
        ("label", cases.names, cases.labels),
        *((item.name, *item.levels()) for item in factors),
    ]:
        studies.append(
            (title, names, dict(islice(subject_means(values, codes, cases.groups).items(), MAX_LEVELS)))
        )
    yield _box_plots(studies, what)
    summary: list[list[Cell]] = []
    pairs: list[list[Cell]] = []
    for at, (title, names, means) in enumerate(studies):
        cut = short_names(names)
        if not (found := analyze_variance(means, tried if at == 0 else 1)):
            summary.append([title, None, None, None, "Too few subjects to test"])
            continue
        differing = [f"{cut[pair.first]} / {cut[pair.second]}" for pair in found.pairs if pair.p_value < 0.05]
        freedom = "{}, {}".format(*found.freedom)
        summary.append(
            [title, f"{found.f_ratio:.1f}", freedom, _p(found.p_value), listed(differing or ["None"])]
        )
        if at == 0:
            pairs = [
                [
                    f"{cut[pair.second]} less {cut[pair.first]}",
                    f"{pair.difference:+.3f}",
                    f"{pair.low:+.3f} to {pair.high:+.3f}",
                    _p(pair.p_value),
                ]
                for pair in found.pairs
            ]
    head = ["Factor", "F", "Degrees of freedom", "p", "Pairs that differ (Tukey, p < 0.05)"]
    yield Table("One-way ANOVA", head, summary, prose=True)
    if pairs:
        yield Table("Tukey's test between classes", ["Pair", "Difference", "95% interval", "p"], pairs)


def _box_plots(studies: list[Study], what: str) -> Plot:
    everything = np.concatenate([values for *_, means in studies for values in means.values()])
    panels = []
    for title, names, means in studies:
        axes = new_axes(0.45 + 0.22 * len(means), 1.55, 0.25)
        axes.dataLim.update_from_data_x(everything)  # one scale for all
        axes.boxplot(
            list(means.values()),
            orientation="horizontal",
            widths=0.6,
            patch_artist=True,
            boxprops={"facecolor": "#cfe6f5"},
            medianprops={"color": "black", "linewidth": 1.5},
            flierprops={"markersize": 2.5, "markeredgecolor": GREY},
        )
        cut = short_names(names, 14)
        axes.set_yticks(range(1, len(means) + 1), [f"{cut[level]} ({len(means[level])})" for level in means])
        axes.invert_yaxis()
        axes.locator_params("x", nbins=3)
        panels.append(panel(axes, title))
    note = f"One of the {what}: medians, quartiles and outliers. Subjects are counted in brackets."
    return Plot("The region by each factor", panels, (), note)


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"
