"""The sections that set the model beside other methods and settings."""

from collections.abc import Iterator

from training.evaluate import sweep
from training.evaluate.assessment import Assessment
from training.evaluate.baselines import BASELINES
from training.evaluate.cases import Cases
from training.evaluate.comparison import MAX_BASELINE_TESTS, compare_baselines
from training.evaluate.statistics import balanced_estimate, paired_difference
from training.report.blocks import Block, Cell, Table
from training.report.plotting import colour, error_bars, key, marker, new_figure, percent_axes, picture


def baselines(assessment: Assessment) -> Iterator[Block]:
    if not assessment.trained:
        yield "Other methods would need this model's training data: they are in the report of train --report."
        return
    found = compare_baselines(assessment.cases)
    cases = assessment.cases.only_valid
    rows: list[list[Cell]] = []
    methods = ["This model", *BASELINES]
    for name, guesses in zip(methods, [cases.guesses, *found.guesses], strict=True):
        if guesses is None:
            rows.append([name, None, None, "too few samples to fit"])
            continue
        right = guesses == cases.labels
        lead, low, high = (round(100 * part) for part in paired_difference(right, cases.right, cases.groups))
        rows.append(
            [
                name,
                cases.share(right, cases.valid),
                balanced_estimate(cases.labels, guesses, cases.groups),
                f"{lead:+} ({low:+} to {high:+})".replace("-", "−") if rows else "",
            ]
        )
    thinned = (
        f" To bound the time, each was fitted to {MAX_BASELINE_TESTS:,} samples of a fold's training subjects, "
        "while the model had them all; this favours the model."
    )
    yield Table(
        "The same samples, features and folds",
        ["Method", "Accuracy", "Balanced accuracy", "Accuracy less the model's, in points"],
        rows,
        "Each method was tuned inside the training folds, and refers nothing. A difference whose interval includes 0 "
        "may be luck." + thinned * found.thinned,
    )


def settings(cases: Cases) -> Iterator[Block]:
    points = sweep.sweep(cases)
    methods = list(dict.fromkeys(point.method for point in points))
    figure = new_figure(2.9)
    panels = figure.subplots(1, len(sweep.GRID), sharey=True)
    for axes, symbol, meaning in zip(
        panels, sweep.GRID, ("Bond dimension", "Site dimension", "Angle scale"), strict=True
    ):
        values = sorted({point.value for point in points if point.symbol == symbol})
        for at, method in enumerate(methods):
            if series := [point for point in points if (point.method, point.symbol) == (method, symbol)]:
                places = [values.index(point.value) + 0.1 * at for point in series]
                error_bars(
                    axes, places, [point.accuracy for point in series], color=colour(at), marker=marker(at)
                )
        axes.set_xticks(range(len(values)), [f"{value:g}" for value in values])
        axes.set_xlabel(f"{meaning} {symbol}")
    panels[0].set_ylabel("Accuracy")
    percent_axes(panels[0], "y")
    figure.legend(handles=[key(*pair) for pair in enumerate(methods)], loc="outside lower center", ncols=2)
    centre = sweep.Setting.from_card(cases.bundle.card)
    yield picture(
        figure,
        "One setting at a time",
        f"The paper's model (GTNC) around χ = {centre.bond_dim}, d = {centre.site_dim} and θ = {centre.theta:g}, on "
        f"this model's features and folds. Each point is fitted to at most {sweep.MAX_FITTED} samples a fold, "
        f"judged on at most {sweep.MAX_JUDGED:,} and not calibrated, so compare the points with each other rather "
        "than with the main figures. A setting chosen from this plot needs new subjects to confirm it.",
    )
    rows: list[list[Cell]] = [
        [point.method, f"{point.symbol} = {point.value:g}", point.accuracy] for point in points
    ]
    yield Table("The same in numbers", ["Method", "Setting", "Accuracy"], rows)
