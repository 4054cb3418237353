"""The sections that divide the cohort by its metadata and by subject."""

import re
from collections.abc import Iterator

import numpy as np

from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.conditions import screened_for
from training.evaluate.confounding import Predictor
from training.evaluate.factors import MAX_LEVELS, Factor
from training.evaluate.subgroups import Subgroup
from training.evaluate.subgroups import subgroups as by_level
from training.evaluate.wording import counted, listed, only_first, percent
from training.report.blocks import Block, Cell, Table
from training.report.plotting import short_names

MAX_FACTORS = 8
_FIRST = {"age", "sex", "gender", "site", "cohort"}
MAX_PREDICTORS = 40
MAX_SUBJECTS = 30
_STANDINGS = {
    "rival": "Does about as well as the model, or better",
    "linked": "Beats guessing, but trails the model",
    "unrelated": "Not shown to beat guessing",
}


def shown_factors(cases: Cases) -> tuple[list[Factor], str]:
    """The columns that there is room for, and a sentence if that is not all."""
    # Reviewers ask first about age, sex and site.
    factors = sorted(cases.factors, key=lambda factor: not _FIRST & {*re.findall(r"[^\W\d_]+", factor.name)})
    return factors[:MAX_FACTORS], only_first(MAX_FACTORS, len(cases.factors), "metadata columns")


def confounding(assessment: Assessment) -> Iterator[Block]:
    cases = assessment.cases
    if found := assessment.confounding:
        rows: list[list[Cell]] = [["The model", percent(found.predictors[0].model), ""]]
        rows += [
            [
                _column(item),
                percent(item.balanced_accuracy),
                _STANDINGS[item.standing],
            ]
            for item in found.predictors[:MAX_PREDICTORS]
        ]
        yield Table(
            "Predicting the label from metadata alone",
            ["Predictor", "Balanced accuracy", "Conclusion"],
            [*rows, ["Guessing", percent(found.predictors[0].chance), ""]],
            "Each column predicts the label of held-out subjects from what it was among the others. If one does as "
            "well as the model, the model may be measuring that column's effect on the sample. A column that is "
            "evenly balanced across the classes can score far under guessing, which is harmless."
            + only_first(MAX_PREDICTORS, len(found.predictors), "predictors"),
            prose=True,
        )
        if found.by_condition:
            yield Table(
                "Columns that give one class away",
                ["Predictor", "Tells from the rest", "Balanced accuracy", "The model's"],
                [
                    [_column(item), item.condition, percent(item.balanced_accuracy), percent(item.model)]
                    for item in found.by_condition[:MAX_PREDICTORS]
                ],
            )
        linked = {
            item.column for item in (*found.predictors, *found.by_condition) if item.standing != "unrelated"
        }
        yield from [_against_label(cases, item) for item in cases.factors if item.name in linked][
            :MAX_FACTORS
        ]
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


def sites(assessment: Assessment) -> Iterator[Block]:
    for column, levels in assessment.sites.items():
        if column == assessment.hold_out:
            yield f"Each “{column}” was judged by a model that saw none of it."
        elif assessment.trained:
            yield f"Each “{column}” was judged on its own unseen subjects, by a model that saw its other subjects."
        yield from _subgroup_tables(assessment.cases, column, levels)


def subgroups(assessment: Assessment) -> Iterator[Block]:
    factors, more = shown_factors(assessment.cases)
    if factors := [factor for factor in factors if factor.name not in assessment.sites]:
        yield f"Subgroups may differ in their mix of classes, and small ones by luck.{more}"
    for factor in factors:
        yield from _subgroup_tables(assessment.cases, factor.name, by_level(assessment.cases, factor))


def _subgroup_tables(cases: Cases, column: str, levels: list[Subgroup]) -> Iterator[Table]:
    head = [column, "Subjects", "Samples", "Accuracy", "Accuracy of results", "Coverage", "Invalid"]
    rows: list[list[Cell]] = [
        [
            item.name,
            _mix(item),
            item.samples,
            item.accuracy,
            item.result_accuracy,
            percent(item.coverage),
            percent(item.invalid),
        ]
        for item in levels
    ]
    yield Table(f"By {column}", head, rows)
    figures = {
        "Sensitivity of results": [item.sensitivity for item in levels],
        "Specificity of results": [item.specificity for item in levels],
        "With disease: flagged": [item.flagged for item in levels],
        "With disease: missed": [item.missed for item in levels],
        "Without: cleared": [item.cleared for item in levels],
        "Without: flagged": [item.false_alarms for item in levels],
    }
    if shown := {title: cells for title, cells in figures.items() if any(cells)}:
        yield Table(
            f"Sensitivity and specificity by {column}",
            [column, *shown],
            [[item.name, *cells] for item, *cells in zip(levels, *shown.values(), strict=True)],
            f"For {screened_for(cases)[0].name}. The figures of results leave referred and invalid samples out.",
        )


def _mix(level: Subgroup) -> str:
    names = short_names(list(level.subjects_by_class), 14)
    return listed(
        f"{count:,} {name}" for name, count in zip(names, level.subjects_by_class.values(), strict=True)
    )


def _column(item: Predictor) -> str:
    return "All columns together" if item.column is None else f"“{item.column}”"


def _against_label(cases: Cases, factor: Factor) -> Table:
    (names, codes), shown = factor.levels(), cases.present[:MAX_LEVELS]
    rows: list[list[Cell]] = [
        [names[code], *(cases.count_subjects((codes == code) & (cases.labels == label)) for label in shown)]
        for code in np.unique(codes)
    ]
    head = [factor.name, *short_names([cases.names[label] for label in shown])]
    return Table(
        f"Subjects by {factor.name} and label",
        head,
        rows,
        only_first(MAX_LEVELS, len(cases.present), "classes"),
    )


def by_subject(cases: Cases) -> Iterator[Block]:
    subjects, subject_of = np.unique(cases.subjects, return_inverse=True)
    right_results = cases.judged & ~cases.wrong
    flags = (np.ones(len(cases)), cases.right, right_results, cases.wrong, cases.referred, ~cases.valid)
    counts = np.column_stack([np.bincount(subject_of, flag) for flag in flags]).astype(int)
    samples, right, _, wrong, _, invalid = counts.T
    valid = samples - invalid
    yield (
        f"Of {counted(len(subjects), 'subject')}, {(wrong > 0).sum():,} got a wrong result at least once, and "
        f"{(counts[:, 4] + invalid == samples).sum():,} never got a result. The likeliest class was right in most "
        f"of the valid samples of {counted(int((2 * right > valid).sum()), 'subject')}."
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
