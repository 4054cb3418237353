"""The sections on whether the model knows when it is unsure."""

from collections.abc import Iterator

import numpy as np

from models.analysis.decision import Belief
from models.records.samples import Bools
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.statistics import brier_score, coverage_curve, reliability
from training.evaluate.wording import exact_percent, percent
from training.report.blocks import Block, Cell, Key, Plot, Table
from training.report.plotting import BLUE, GREY, VERMILION, error_bars, new_axes, panel, percent_axes

PAPER_THRESHOLD = 0.85
LEAST_CERTAIN = 10
_CURVE_POINTS = 400


def referral(assessment: Assessment) -> Iterator[Block]:
    cases = assessment.cases
    valid = cases.only_valid
    belief = Belief.from_logits(valid.log_probabilities)
    left, right = new_axes(2.9), new_axes(2.9)

    passed, accuracy = coverage_curve(belief.log_odds, valid.right)
    some = np.unique(np.linspace(0, len(passed) - 1, _CURVE_POINTS).astype(int))
    dot = "o" if len(some) < 20 else ""
    left.plot(passed[some] / len(cases), accuracy[some], color=BLUE, marker=dot, ms=3)
    target = assessment.figures.target_accuracy
    left.axhline(target, color=GREY, linestyle="--", linewidth=1)
    keys = [
        Key("━", BLUE, "Held-out samples"),
        Key("╌", GREY, f"The target of {exact_percent(target)}; perfect calibration"),
    ]
    if accepted := assessment.label_accuracy:
        error_bars(left, [float(cases.labelled.mean())], [accepted], color=VERMILION, fmt="D")
        keys.append(Key("◆", VERMILION, "The device's labels"))
    left.set(xlabel="Share of all samples given a label", ylabel="Labels that are right")
    left.set(xlim=(-0.02, 1.02), ylim=(min(left.get_ylim()[0], 0.85), 1.01))

    stated = np.exp(valid.log_probabilities.max(axis=1))
    bins = reliability(stated, valid.right, valid.groups, int(np.clip(len(valid) // 20, 1, 8)))
    right.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    means, observed, sizes = zip(*bins, strict=True)
    error_bars(right, means, observed, color=BLUE, fmt="o")
    right.set(xlabel="Probability of the likeliest class", ylabel="How often it is right")
    right.set(xlim=(0, 1.02), ylim=(-0.02, 1.02))
    for axes in (left, right):
        percent_axes(axes, "xy")

    gap = np.average([abs(mean - seen.value) for mean, seen, _ in bins], weights=sizes)
    # A label that the model does not know has probability 0.
    padded = np.pad(
        np.exp(valid.log_probabilities), ((0, 0), (0, len(cases.names) - len(cases.bundle.classes)))
    )
    yield Plot(
        "Does certainty mean being right?",
        [panel(left, "Accuracy against coverage"), panel(right, "Calibration, in bins of about equal size")],
        keys,
        "First: accuracy if only the samples with the highest probability were answered. The device has a "
        "threshold for each class, so its point need not lie on the curve. Second: points under the "
        f"line are overconfident. The mean stated probability is {percent(stated.mean())}, against an accuracy of "
        f"{percent(valid.right.mean())}; the expected calibration error is {gap * 100:.1f} points, and the Brier score "
        f"{brier_score(padded, valid.labels):.3f} (0 is perfect, 2 the worst).",
    )


def least_certain(cases: Cases) -> Iterator[Block]:
    certainty = np.array([record.certainty for record in cases.records], float)  # NaN where invalid
    rows: list[list[Cell]] = [
        [
            cases.source(at),
            cases.subjects[at],
            f"{certainty[at]:.3f}",
            cases.names[cases.labels[at]],
            cases.names[cases.guesses[at]],
            "right" if cases.right[at] else "wrong",
            cases.records[at].label or cases.records[at].finding or "referred",
        ]
        for at in np.argsort(certainty, kind="stable")[: min(LEAST_CERTAIN, int(cases.valid.sum()))]
    ]
    yield Table(
        "The lowest certainties",
        ["Sample", "Subject", "Certainty", "True label", "Likeliest class", "Which is", "Outcome"],
        rows,
        "As Table 3 of the tensor-network paper. Certainty is minus the logarithm of the probabilities' entropy.",
        prose=True,
    )

    def fare(rule: str, answered: Bools) -> list[Cell]:
        counts = int(answered.sum()), int((answered & ~cases.right).sum())
        return [rule, percent(answered.mean()), cases.share(cases.right, answered), *counts]

    yield Table(
        f"How the paper's {PAPER_THRESHOLD} rule would fare",
        ["Rule", "Samples with a label", "Accuracy of labels", "Labels", "Wrong labels"],
        [
            fare("This model's thresholds", cases.labelled),
            fare(f"Certainty above {PAPER_THRESHOLD}", certainty > PAPER_THRESHOLD),
            fare("Refer nothing", cases.valid),
        ],
        "The paper chose its threshold on its own 26 test spectra, so it need not suit another model or cohort.",
    )
