"""t-SNE under the tensor-network paper's four distances. Every test given here is valid."""

from collections.abc import Iterator
from typing import cast

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import TSNE

from models.assays.spectrum.recipe import SpectrumRecipe, unit_range
from models.records.samples import Floats, Spectrum
from training.evaluate.cases import Cases
from training.evaluate.comparison import thin
from training.evaluate.factors import MAX_LEVELS
from training.evaluate.sweep import Setting
from training.evaluate.wording import only_first, some_drawn
from training.fit.spectrum.states import overlaps
from training.report.blocks import Block, Key, Plot
from training.report.plotting import GREY, colour, key, marker, new_axes, panel
from training.workers import run_jobs

MAX_EMBEDDED = 250
_MIN_EMBEDDED = 10


def distances(raw: Floats, rows: Floats, probabilities: Floats, setting: Setting) -> dict[str, Floats]:
    """The paper's Eqs. 11-13, between every two tests."""
    scaled = unit_range(rows.astype(np.float64))
    angles = scaled * setting.theta * np.pi / 2
    # The overlap at d is that at 2 to the power d - 1, which would underflow.
    nlf = -(setting.site_dim - 1) * np.log(np.clip(np.abs(overlaps(angles, angles, 2)), 1e-300, 1))
    return {
        "Euclidean, raw spectra": squareform(pdist(raw)),
        "Euclidean, scaled to 0–1": squareform(pdist(scaled)),
        "Negative logarithmic fidelity (NLF)": nlf,
        "Between class probabilities (EQP)": squareform(pdist(probabilities, "sqeuclidean")),
    }


def embeddings(cases: Cases) -> Iterator[Block]:
    if (total := len(cases)) < _MIN_EMBEDDED:
        return
    cases = thin(cases, MAX_EMBEDDED)
    setting = Setting.from_card(cases.bundle.card)
    tables = distances(_raw_spectra(cases), cases.mean_rows, np.exp(cases.log_probabilities), setting)
    # t-SNE squares what it is given, and NLF and EQP are sums of squares already.
    jobs = [table if title.startswith("Euclidean") else np.sqrt(table) for title, table in tables.items()]
    maps = run_jobs(_embed, jobs, "Mapping the spectra", light=True)
    panels = []
    for title, points in zip(tables, maps, strict=True):
        axes = new_axes(2.9, 0.22, 0.05)
        for label in cases.present:
            for among, fill in ((~cases.answered, "none"), (cases.answered, colour(label))):
                x, y = points[among & (cases.labels == label)].T
                axes.plot(
                    x, y, marker(label), color=colour(label), mfc=fill, markersize=4, markeredgewidth=0.7
                )
        axes.plot(*points[cases.wrong].T, "o", color="black", mfc="none", markersize=9)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="#bbbbbb")
        panels.append(panel(axes, title))
    keys = [key(at, cases.names[at]) for at in cases.present[:MAX_LEVELS]]
    keys += [
        Key("●", GREY, "Filled: result"),
        Key("○", GREY, "Hollow: referred"),
        Key("◯", "black", "Ringed: wrong result"),
    ]
    yield Plot(
        "The samples under four distances, by true label",
        panels,
        keys,
        "As Figure 4 of the tensor-network paper. Neighbours are alike; the axes, and gaps between clusters, mean "
        f"nothing, and one subject's samples often form a cluster of their own. NLF uses d = {setting.site_dim} and "
        f"θ = {setting.theta:g}; EQP uses the probabilities behind this report's figures."
        + only_first(MAX_LEVELS, len(cases.present), "keys")
        + some_drawn(len(cases), total),
    )


def _raw_spectra(cases: Cases) -> Floats:
    """As measured, but on the model's axis."""
    shift_cm1 = cast(SpectrumRecipe, cases.bundle.recipe).centres_cm1
    spectra = (cast(Spectrum, cases.cohort.entries[at].load()) for at in cases.places)
    return np.array(
        [
            np.interp(shift_cm1, item.shift_cm1, np.ma.masked_invalid(item.counts).mean(axis=0).filled(0))
            for item in spectra
        ]
    )


def _embed(table: Floats) -> Floats:
    perplexity = min(30, (len(table) - 1) / 3)
    mapper = TSNE(
        perplexity=perplexity, metric="precomputed", init="random", max_iter=400, angle=0.8, random_state=0
    )
    return np.asarray(mapper.fit_transform(table / (table.max() or 1)))
