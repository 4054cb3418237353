"""The sections that divide the cohort by its metadata and by subject."""

from collections.abc import Iterator

import numpy as np

from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.factors import Factor
from training.evaluate.wording import counted, listed, only_first, percent
from training.report.blocks import Block, Cell, Table

MAX_FACTORS = 8
MAX_PREDICTORS = 40
MAX_SUBJECTS = 30
_STANDINGS = {
    "rival": "Does about as well as the model, or better",
    "linked": "Beats guessing, but trails the model",
    "unrelated": "Not shown to beat guessing",
}


def shown_factors(cases: Cases) -> tuple[list[Factor], str]:
    """The columns that there is room for, and a sentence if that is not all."""
    return cases.factors[:MAX_FACTORS], only_first(MAX_FACTORS, len(cases.factors), "metadata columns")


def confounding(assessment: Assessment) -> Iterator[Block]:
    cases = assessment.cases
    if found := assessment.confounding:
        rows: list[list[Cell]] = [["The model", percent(found.model), ""]]
        rows += [
            [
                "All columns together" if item.column is None else f"“{item.column}”",
                percent(item.balanced_accuracy),
                _STANDINGS[item.standing],
            ]
            for item in found.predictors[:MAX_PREDICTORS]
        ]
        yield Table(
            "Predicting the label from metadata alone",
            ["Predictor", "Balanced accuracy", "Conclusion"],
            [*rows, ["Guessing", percent(found.chance), ""]],
            "Each column predicts the label of held-out subjects from what it was among the others. If one does as "
            "well as the model, the model may be measuring that column's effect on the sample. A column that is "
            "evenly balanced across the classes can score far under guessing, which is harmless."
            + only_first(MAX_PREDICTORS, len(found.predictors), "predictors"),
            prose=True,
        )
    elif cases.factors:
        yield "With only one of the model's classes there is no confounding to check."
    else:
        yield (
            "The cohort has no metadata that could be checked, so confounding cannot be ruled out. "
            "Add columns such as age, sex, site, device, batch and date."
        )
    for kind, why in (("identifier", "they only name samples or subjects"), ("constant", "they never vary")):
        if names := [f"“{factor.name}”" for factor in cases.columns if factor.kind == kind]:
            yield f"Left out, since {why}: {listed(names)}."


def subgroups(cases: Cases) -> Iterator[Block]:
    factors, more = shown_factors(cases)
    if factors:
        yield f"Subgroups may differ in their mix of classes, and small ones by luck.{more}"
    for factor in factors:
        names, codes = factor.levels()
        rows: list[list[Cell]] = []
        for code in np.unique(codes):
            among = codes == code
            rows.append(
                [
                    names[code],
                    cases.count_subjects(among),
                    int(among.sum()),
                    cases.share(cases.right, among & cases.valid),
                    cases.share(cases.right, among & cases.answered),
                    percent(cases.answered[among].mean()),
                    percent(1 - cases.valid[among].mean()),
                ]
            )
        head = [factor.name, "Subjects", "Samples", "Accuracy", "Accuracy of results", "Coverage", "Invalid"]
        yield Table(f"By {factor.name}", head, rows)


def by_subject(cases: Cases) -> Iterator[Block]:
    subjects, subject_of = np.unique(cases.subjects, return_inverse=True)
    right_results = cases.answered & cases.right
    flags = (np.ones(len(cases)), cases.right, right_results, cases.wrong, cases.referred, ~cases.valid)
    counts = np.column_stack([np.bincount(subject_of, flag) for flag in flags]).astype(int)
    samples, right, _, wrong, _, invalid = counts.T
    valid = samples - invalid
    yield (
        f"Of {counted(len(subjects), 'subject')}, {(wrong > 0).sum():,} got a wrong result at least once, and "
        f"{(counts[:, 2] + wrong == 0).sum():,} never got a result. The likeliest class was right in most of the "
        f"valid samples of {counted(int((2 * right > valid).sum()), 'subject')}."
    )
    accuracy = np.where(valid > 0, right / np.maximum(valid, 1), 1)
    worst = np.lexsort((-invalid, accuracy, -wrong))[:MAX_SUBJECTS]
    yield Table(
        "Subjects, the worst first",
        [
            "Subject",
            "Label",
            "Samples",
            "Likeliest right",
            "Right results",
            "Wrong results",
            "Referred",
            "Invalid",
        ],
        [
            [
                str(subjects[at]),
                listed(cases.names[label] for label in np.unique(cases.labels[subject_of == at])),
                *counts[at].tolist(),
            ]
            for at in worst
        ],
        only_first(MAX_SUBJECTS, len(subjects), "subjects"),
    )
