"""The sections that set the model beside other methods and settings."""

from collections.abc import Iterator

from training.evaluate import sweep
from training.evaluate.assessment import Assessment
from training.evaluate.baselines import BASELINES, COMPONENTS
from training.evaluate.cases import Cases
from training.evaluate.comparison import MAX_BASELINE_TESTS, compare_baselines
from training.evaluate.statistics import balanced_estimate, paired_difference
from training.evaluate.wording import percent, points
from training.report.blocks import Block, Cell, Plot, Table
from training.report.plotting import colour, error_bars, key, marker, new_axes, panel, percent_axes


def against(assessment: Assessment) -> Iterator[Block]:
    if found := assessment.against:
        better = {None: "Neither, beyond luck", found.model: "The other"}
        yield Table(
            f"This model against {found.model}, on the same samples",
            ["Figure", "This model", "The other", "Difference, in points", "Better"],
            [
                [
                    item.meaning,
                    percent(item.first),
                    percent(item.second),
                    points(item.difference),
                    better.get(item.better, "This"),
                ]
                for item in found.figures.values()
            ],
            "The 95% intervals are paired and count subjects. Subjects that either model was trained on are left out.",
        )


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
        rows.append(
            [
                name,
                cases.share(right, cases.valid),
                balanced_estimate(cases.labels, guesses, cases.groups),
                points(paired_difference(right, cases.right, cases.groups)) if rows else "",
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
        f"Each method was given the first {COMPONENTS} principal components, was tuned inside the training folds, "
        "and refers nothing. A difference whose interval includes 0 "
        "may be luck." + thinned * found.thinned,
    )


def settings(cases: Cases) -> Iterator[Block]:
    swept = sweep.sweep(cases)
    methods, panels = list(dict.fromkeys(point.method for point in swept)), []
    lowest = min((point.accuracy.low for point in swept), default=0)
    for symbol, meaning in zip(sweep.GRID, ("Bond dimension", "Site dimension", "Angle scale"), strict=True):
        axes, values = new_axes(2.3), sorted({point.value for point in swept if point.symbol == symbol})
        for at, method in enumerate(methods):
            if series := [point for point in swept if (point.method, point.symbol) == (method, symbol)]:
                places = [values.index(point.value) + 0.1 * at for point in series]
                error_bars(
                    axes, places, [point.accuracy for point in series], color=colour(at), marker=marker(at)
                )
        axes.set_xticks(range(len(values)), [f"{value:g}" for value in values])
        axes.set(xlabel=symbol, ylabel="Accuracy", ylim=(lowest - 0.02, 1.01))
        percent_axes(axes, "y")
        panels.append(panel(axes, f"{meaning} {symbol}"))
    centre = sweep.Setting.from_card(cases.bundle.card)
    yield Plot(
        "One setting at a time",
        panels,
        [key(*pair) for pair in enumerate(methods)],
        f"The paper's model (GTNC) around χ = {centre.bond_dim}, d = {centre.site_dim} and θ = {centre.theta:g}, on "
        f"this model's features and folds. Each point is fitted to at most {sweep.MAX_FITTED} samples a fold, "
        f"judged on at most {sweep.MAX_JUDGED:,} and not calibrated, so compare the points with each other rather "
        "than with the main figures. A setting chosen from this plot needs new subjects to confirm it.",
    )
    rows: list[list[Cell]] = [
        [point.method, f"{point.symbol} = {point.value:g}", point.accuracy] for point in swept
    ]
    yield Table("The same in numbers", ["Method", "Setting", "Accuracy"], rows)
