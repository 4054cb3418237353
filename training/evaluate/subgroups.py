"""The figures of each level of a metadata column, such as each site."""

from dataclasses import dataclass

import numpy as np

from models.records.record import Finding
from models.records.samples import Bools
from training.evaluate.cases import Cases
from training.evaluate.conditions import USUAL_PREVALENCE, screened_for
from training.evaluate.factors import MAX_LEVELS, Factor
from training.evaluate.statistics import Estimate

MAX_SITES = 60


@dataclass(frozen=True)
class Subgroup:
    name: str
    samples: int
    subjects: int
    subjects_by_class: dict[str, int]
    coverage: float
    invalid: float
    accuracy: Estimate | None  # of the likeliest class
    result_accuracy: Estimate | None  # a result is right if both its finding and its label are
    sensitivity: Estimate | None  # of results, for the widest condition; referrals are left out
    specificity: Estimate | None
    # Shares of the samples with the disease, and of those without. None if the model cannot give that answer.
    flagged: Estimate | None
    missed: Estimate | None
    cleared: Estimate | None
    false_alarms: Estimate | None


def subgroups(cases: Cases, factor: Factor, most: int = MAX_LEVELS) -> list[Subgroup]:
    names, codes = factor.levels(most)
    return [_subgroup(names[code], cases, codes == code) for code in np.unique(codes)]


def _subgroup(name: str, cases: Cases, among: Bools) -> Subgroup:
    def called(finding: Finding, side: Bools) -> Estimate | None:
        got = cases.positive if finding == "positive" else cases.negative
        return cases.share(got, among & side) if finding in cases.possible_findings else None

    found = screened_for(cases)[0].detect(cases, USUAL_PREVALENCE, among)
    present = np.unique(cases.labels[among])
    return Subgroup(
        name=name,
        samples=int(among.sum()),
        subjects=cases.count_subjects(among),
        subjects_by_class={
            cases.names[at]: cases.count_subjects(among & (cases.labels == at)) for at in present
        },
        coverage=float(cases.answered[among].mean()),
        invalid=float((~cases.valid[among]).mean()),
        accuracy=cases.share(cases.right, among & cases.valid),
        result_accuracy=cases.share(~cases.wrong, among & cases.judged),
        sensitivity=found.sensitivity,
        specificity=found.specificity,
        flagged=called("positive", cases.sick),
        missed=called("negative", cases.sick),
        cleared=called("negative", cases.well),
        false_alarms=called("positive", cases.well),
    )
