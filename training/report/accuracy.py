"""The sections on how often the model is right."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from models.records.codes import INVALID, REFER
from models.records.samples import Ints
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.conditions import all_conditions, screened_for
from training.evaluate.statistics import balanced_estimate, confusion
from training.evaluate.wording import exact_percent
from training.report.blocks import Block, Cell, MatrixCell, Table

MAX_MATRIX_CLASSES = 20
# By the column, and the finding that the row should get.
_FINDING_KINDS: dict[tuple[str, str | None], str] = {
    ("Positive only", "positive"): "right",
    ("Positive only", "negative"): "wrong",
    ("Negative only", "positive"): "wrong",
    ("Negative only", "negative"): "right",
}


def outcomes(assessment: Assessment) -> Iterator[Block]:
    cases = assessment.cases
    valid = cases.only_valid
    balanced = balanced_estimate(valid.labels, valid.guesses, valid.groups)
    rows: list[list[Cell]] = [
        ["Accuracy of labels", assessment.label_accuracy, "How often a result that names a class is right"],
        ["Accuracy", assessment.accuracy, "How often the likeliest class of a valid sample is right"],
        ["Balanced accuracy", balanced, "The same, with every class counting equally"],
        ["Coverage", cases.share(cases.answered), "Samples that get a result"],
        ["Referred", cases.share(cases.referred), "Samples that a person must judge"],
        ["Invalid", cases.share(~cases.valid), "Samples that must be repeated"],
    ]
    yield Table("Main figures", [], rows, prose=True)
    size = len(cases.bundle.classes)
    unnamed = {"Referred": cases.referred, "Invalid": ~cases.valid}
    if cases.screening:
        unnamed = {"Positive only": cases.positive, "Negative only": cases.negative} | unnamed
    given = np.where(cases.labelled, cases.guesses, size + np.argmax(list(unnamed.values()), axis=0))
    yield _matrix(cases, given, list(unnamed), "Confusion matrix: what the device would give")
    if len(valid):
        yield _matrix(valid, valid.guesses, [], "Confusion matrix: the likeliest class of each valid sample")
    if codes := Counter((record.outcome, record.code) for record in cases.records if record.code):
        titles = INVALID | REFER
        rows = [
            [code, titles[code][0], outcome, count] for (outcome, code), count in codes.most_common() if code
        ]
        yield Table("Why samples got no result", ["Code", "Meaning", "Outcome", "Samples"], rows, prose=True)


def diagnosis(cases: Cases, prevalence: float) -> Iterator[Block]:
    screened = screened_for(cases)
    found = {
        condition: [condition.detect(cases, prevalence), condition.detect_unreferred(cases, prevalence)]
        for condition in all_conditions(cases)
    }
    yield Table(
        "Each class against the rest",
        [
            *(
                "Condition",
                "Its samples that are settled",
                "Sensitivity of results",
                "Specificity of results",
            ),
            *("Sensitivity, none referred", "Specificity, none referred"),
        ],
        [
            [
                condition.name,
                both[0].settled,
                *(figure for way in both for figure in (way.sensitivity, way.specificity)),
            ]
            for condition, both in found.items()
        ],
        "The figures of results count only answers that settle the question, and leave referred samples out. The last "
        "two suppose that every valid sample were given its likeliest class. A dash means that no sample bears on "
        "the figure, or that the model can answer only one way, so that the figure could not have been otherwise."
        + (
            " No class is marked as healthy: train --healthy names one."
            if cases.healthy is None and not cases.screening
            else ""
        )
        + (" Labels that the model does not know are left out." if not cases.known.all() else ""),
    )
    yield Table(
        f"Predictive values at a prevalence of {exact_percent(prevalence)}",
        ["Condition", "PPV of results", "NPV of results", "PPV, none referred", "NPV, none referred"],
        [
            [item.name, *(value for way in found[item] for value in way.predictive_values.values())]
            for item in screened
        ],
        f"How often a positive (PPV) or negative (NPV) answer would be right if {exact_percent(prevalence)} of those "
        "tested had the condition, and both they and the rest were otherwise like this cohort. The prevalence is "
        "an assumption; --prevalence sets it.",
    )


def folds(assessment: Assessment) -> Iterator[Block]:
    if not assessment.trained:
        return
    cases = assessment.cases
    held = [cases.folds == fold for fold in range(cases.folds.max() + 1)]
    training = list(assessment.trained.training_errors)
    fitted = [int(((cases.folds >= 0) & ~fold).sum()) for fold in held]
    tested = [int((fold & cases.valid).sum()) for fold in held]
    testing = [int((fold & cases.valid & ~cases.right).sum()) for fold in held]
    subjects = [cases.count_subjects(fold) for fold in held]
    given = [int((fold & cases.answered).sum()) for fold in held]
    wrong = [int((fold & cases.wrong).sum()) for fold in held]

    def errors(name: str, counts: list[int], out_of: list[int]) -> list[Cell]:
        return [name, *counts, sum(counts), f"{1 - sum(counts) / sum(out_of):.1%}" if sum(out_of) else None]

    yield Table(
        "Misclassified samples in each fold",
        ["Fold", *map(str, range(1, len(held) + 1)), "Total", "Accuracy"],
        [
            ["Subjects held out", *subjects, sum(subjects), ""],
            ["Valid samples held out", *tested, sum(tested), ""],
            errors("Errors in training", training, fitted),
            errors("Errors in testing", testing, tested),
            ["Results given", *given, sum(given), ""],
            errors("Wrong results", wrong, given),
        ],
        "As Table 2 of the fractal paper, but with folds that keep each subject on one side. Training errors "
        "are on the samples that the fold's model was fitted to; only the testing figures say how it does on others.",
    )


def _matrix(cases: Cases, calls: Ints, extra: list[str], title: str) -> Table:
    classes = cases.bundle.classes
    counts = confusion(cases.labels, calls, (len(cases.names), len(classes) + len(extra)))
    names = [
        name if at < len(classes) else f"{name} (unknown to the model)" for at, name in enumerate(cases.names)
    ]
    columns = list(classes)
    if len(classes) > MAX_MATRIX_CLASSES:
        right = np.array([counts[at, at] if at < len(classes) else 0 for at in range(len(names))])
        table = np.column_stack(
            [right, counts[:, : len(classes)].sum(axis=1) - right, counts[:, len(classes) :]]
        )
        rows: list[list[Cell]] = [[names[at], *table[at].tolist()] for at in cases.present]
        return Table(
            title, ["True label", "Right", "Wrong", *extra], rows, "Summed: there are too many classes."
        )
    if len(classes) > (6 if max(map(len, classes)) <= 14 else 3):  # the names would not fit across
        columns = [str(at) for at in range(1, len(classes) + 1)]
        names[: len(classes)] = [f"{at}. {name}" for at, name in zip(columns, classes, strict=True)]
    rows = []
    for label in cases.present:
        total = int(counts[label].sum())
        kinds = ["right" if at == label else "wrong" for at in range(len(classes))]
        side = next((finding for finding, members in cases.finding_classes.items() if label in members), None)
        kinds += [_FINDING_KINDS.get((title, side), "neither") for title in extra]
        cells = [
            MatrixCell(count, count / total, kind)
            for count, kind in zip(counts[label].tolist(), kinds, strict=True)
        ]
        rows.append([names[label], *cells, total])
    return Table(
        title, ["True label", *columns, *extra, "All"], rows, "Counts of samples; right answers are bold."
    )
