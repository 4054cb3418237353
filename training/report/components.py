"""Principal components, coloured by each factor in turn."""

from collections.abc import Iterator

import numpy as np

from models.records.samples import Floats
from training.evaluate.cases import Cases
from training.evaluate.comparison import spread_over_subjects
from training.evaluate.wording import only_first, percent, some_drawn
from training.fit import principal
from training.report.blocks import Block, Plot
from training.report.groups import shown_factors
from training.report.plotting import colour, key, marker, new_axes, panel, shades

MAX_POINTS = 600
_MAX_KEYS = 13


def project(rows: Floats) -> tuple[Floats, Floats]:
    """The first three components' scores, and the shares of the variance that they hold."""
    mean, variances, axes = principal.principal_components(rows.astype(np.float64), 3)
    return (rows - mean) @ axes, np.maximum(variances, 0) / max(float(rows.var(axis=0).sum()), 1e-300)


def principal_components(cases: Cases, rows: Floats, what: str) -> Iterator[Block]:
    if len(cases) < 4:
        return
    scores, shares = project(rows)
    titles = [f"PC{at} ({percent(share)})" for at, share in enumerate(shares, 1)]
    shown = spread_over_subjects(cases.labels, cases.groups, MAX_POINTS)
    factors, more = shown_factors(cases)
    yield (
        f"The main ways in which the {what} vary, found without the labels. A factor whose colours separate leaves "
        f"a mark on the samples.{some_drawn(len(shown), len(cases))}{more}"
    )
    colourings = [("label", False, list(cases.names), cases.labels)]
    colourings += [(factor.name, factor.is_ordered, *factor.levels()) for factor in factors]
    for title, is_ordered, names, codes in colourings:
        inks = shades(len(names)) if is_ordered else [colour(at) for at in range(len(names))]
        levels = np.unique(codes[shown]).tolist()
        panels = []
        for second in (1, 2):
            axes = new_axes(2.6, 0.8)
            for level in levels:
                x, y = scores[shown[codes[shown] == level]][:, [0, second]].T
                axes.plot(x, y, marker(level), color=inks[level], markersize=3.5, mew=0, alpha=0.75)
            axes.set(xlabel=titles[0], ylabel=titles[second])
            panels.append(panel(axes, ""))
        keys = [key(at, names[at], inks[at]) for at in levels[:_MAX_KEYS]]
        yield Plot(f"Coloured by {title}", panels, keys, only_first(_MAX_KEYS, len(levels), "keys"))
