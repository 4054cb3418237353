"""Mean spectra by class, with the bands that matter. Every test given here is valid."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from models.assays.spectrum.recipe import SpectrumRecipe
from training.evaluate.cases import Cases
from training.evaluate.wording import only_first, percent
from training.report.blocks import Block, Cell, Key, Plot, Table
from training.report.plotting import GREY, colour, new_axes, panel

MAX_CLASSES = 10
_BANDS_A_CLASS = 3
_HALF_BAND_CM1 = 12


class CitedBand(NamedTuple):
    shift_cm1: int
    intensity: str
    cited: float  # the share of the class's rightly classified tests whose explanation names it


def leading_bands(cases: Cases, label: int) -> list[CitedBand]:
    """The bands that the device's own explanations give most weight to, where it is right about this class."""
    members = np.flatnonzero(cases.right & (cases.labels == label)).tolist()
    explained = [(at, cases.records[at].explanation) for at in members]
    cited = [(at, band) for at, explanation in explained if explanation for band in explanation.bands or ()]
    bands: list[CitedBand] = []
    while cited and len(bands) < _BANDS_A_CLASS:
        shifts = np.array([band.shift_cm1 for _, band in cited])
        places, place_of = np.unique(shifts, return_inverse=True)
        weights = np.bincount(place_of, [min(band.share, 1) for _, band in cited])
        nearby = np.abs(places[:, None] - places) <= _HALF_BAND_CM1
        centre = int(places[(weights * nearby[(nearby @ weights).argmax()]).argmax()])
        near = [(at, band) for at, band in cited if abs(band.shift_cm1 - centre) <= _HALF_BAND_CM1]
        high = sum(band.intensity == "high" for _, band in near) * 2 >= len(near)
        bands.append(CitedBand(centre, "high" if high else "low", len({at for at, _ in near}) / len(members)))
        cited = [(at, band) for at, band in cited if abs(band.shift_cm1 - centre) > _HALF_BAND_CM1]
    return bands


def mean_spectra(cases: Cases, with_bands: bool) -> Iterator[Block]:
    shift_cm1, rows = cast(SpectrumRecipe, cases.bundle.recipe).centres_cm1, cases.mean_rows
    shown = cases.present[:MAX_CLASSES]
    weights = 1 / np.bincount(cases.groups)[cases.groups]
    means = {at: np.average(rows[cases.labels == at], 0, weights[cases.labels == at]) for at in shown}
    overall = np.mean(list(means.values()), axis=0)
    spreads = {at: rows[cases.labels == at].std(axis=0) for at in shown}
    reach = 1.05 * max(float((np.abs(means[at] - overall) + spreads[at]).max()) for at in shown) or 1
    scale = {"xlabel": "Raman shift (cm⁻¹)", "xlim": (shift_cm1[0], shift_cm1[-1])}
    top = new_axes(1.9)
    for label in shown:
        top.plot(shift_cm1, means[label], color=colour(label), linewidth=0.8)
    top.set(ylabel="Intensity", **scale)
    panels = [panel(top, "Mean of each class")]
    table: list[list[Cell]] = []
    for label in shown:
        axes, difference, spread = new_axes(1.9), means[label] - overall, spreads[label]
        axes.fill_between(
            shift_cm1, difference - spread, difference + spread, color=colour(label), alpha=0.2, lw=0
        )
        axes.axhline(0, color=GREY, linewidth=0.5)
        axes.plot(shift_cm1, difference, color=colour(label), linewidth=0.8)
        axes.set(ylabel="Difference", ylim=(-reach, reach), **scale)
        bands = leading_bands(cases, label) if with_bands else []
        for rank, band in enumerate(sorted(bands)):
            low, high = band.shift_cm1 - _HALF_BAND_CM1, band.shift_cm1 + _HALF_BAND_CM1
            axes.axvspan(low, high, color=GREY, alpha=0.25, lw=0)
            height = (0.9, 0.03, 0.76)[rank]  # neighbours must not collide
            axes.text(
                band.shift_cm1, height, str(band.shift_cm1), transform=axes.get_xaxis_transform(), ha="center"
            )
        table += [
            [cases.names[label], str(band.shift_cm1), band.intensity, percent(band.cited)] for band in bands
        ]
        panels.append(panel(axes, f"{cases.names[label]}, less the mean of the classes"))
    yield Plot(
        "Mean spectra by class",
        panels,
        [Key("━", colour(label), cases.names[label]) for label in shown],
        "After preprocessing. Each subject counts once in a mean. The pale envelope is one standard deviation of the "
        "class's samples. "
        + (
            "Grey stripes are the bands that the model uses."
            if with_bands
            else "No bands are named for a model at chance."
        )
        + only_first(MAX_CLASSES, len(cases.present), "classes"),
    )
    if table:
        yield Table(
            "The bands that matter",
            ["Class", "Band (cm⁻¹)", "Intensity", "Named for"],
            table,
            "From the device's explanations of the samples whose likeliest class was right; the last column is the "
            "share of those that name the band. It shows what the model uses, not what causes disease.",
        )
