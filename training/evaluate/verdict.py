"""The verdict in plain words: the same for the terminal and for the top of the report."""

from dataclasses import dataclass

from models.analysis.manifest import Objection
from training.evaluate.assessment import Assessment
from training.evaluate.summary import advise, summarize
from training.evaluate.warnings import find_warnings
from training.evaluate.warnings.warning import ModelWarning
from training.evaluate.wording import listed, percent

# By the objection's code. The first that applies is in the headline.
_UNFIT = {
    "chance": "This model is no better than chance.",
    "confounded": "Its figures may reflect confounding rather than disease.",
    "no_results": "It gives no results.",
    "missed_target": "It is wrong more often than it promises.",
    "failed_evaluation": "It failed an earlier evaluation.",
}
# By the warning's code: faults of a new cohort, which neither clear the model nor count against it.
_UNDECIDED = {
    "no_results": "No sample got a result.",
    "chance": "On these subjects it is no better than chance.",
    "confounding": "These figures may reflect confounding rather than disease.",
    "chance_unchecked": "It has valid samples of fewer than two of the model's classes.",
}
_GRAVE = {
    "unknown_labels",
    "weak_subgroup",
    "unreliable_answer",
    "worse_than_training",
    "drift",
    "unanswered_site",
    "unconfirmed_finding",
    "overlap_unchecked",
}


@dataclass(frozen=True)
class Verdict:
    fit: bool | None  # to deploy; None if this cohort cannot tell
    headline: str
    summary: list[str]
    warnings: list[ModelWarning]
    advice: list[str]
    objections: list[Objection]  # those that this cohort raises
    prevalence: float | None

    def lines(self) -> list[str]:
        lines = [self.headline, *(f"  {sentence}" for sentence in self.summary)]
        if self.warnings:
            lines += ["Warnings:", *(f"  ! {warning.message}" for warning in self.warnings)]
        if self.advice:
            lines += ["What would help:", *(f"  - {sentence}" for sentence in self.advice)]
        return lines


def judge(assessment: Assessment, prevalence: float | None = None) -> Verdict:
    """With a `prevalence`, or one in the bundle, the verdict includes predictive values."""
    screening = assessment.cases.screening
    prevalence = prevalence or (screening.prevalence if screening else None)
    warnings = find_warnings(assessment)
    objections = [Objection(item.objection, item.message) for item in warnings if item.objection]
    fit, headline = _headline(assessment, {item.code for item in warnings}, objections)
    return Verdict(
        fit, headline, summarize(assessment, prevalence), warnings, advise(assessment), objections, prevalence
    )


def _headline(
    assessment: Assessment, codes: set[str], objections: list[Objection]
) -> tuple[bool | None, str]:
    cases, nothing_valid = assessment.cases, "No sample is valid."
    if against := {item.code for item in (*objections, *assessment.earlier)}:
        reasons = [sentence for code, sentence in _UNFIT.items() if code in against]
        if objections and not cases.valid.any():
            reasons = [nothing_valid]
        return False, " ".join(["Not fit to deploy.", *reasons[:1]])
    doubts = [sentence for code, sentence in _UNDECIDED.items() if code in codes]
    if cases.screening and not (cases.sick.any() and cases.well.any()):
        doubts.append(
            f"It has no subject of the model's {'negative' if cases.sick.any() else 'positive'} classes."
        )
    if not cases.valid.any():
        doubts = [nothing_valid]
    if assessment.overlap.seen.all():
        doubts = ["This is no test of the model: it was trained on these subjects."]
    if doubts:
        return None, f"This cohort cannot show whether the model is fit to deploy. {doubts[0]}"
    where = "on emulated devices only" if cases.bundle.simulated else "for research"
    caveat = ", but read the warnings" if codes & _GRAVE else ""
    coverage = f"{percent(assessment.figures.coverage)} of samples get a result."
    return True, f"Fit to deploy {where}{caveat}. {_possible_answers(assessment)} {coverage}"


def _possible_answers(assessment: Assessment) -> str:
    bundle, named = assessment.cases.bundle, assessment.figures.answered_classes
    if not (screening := bundle.policy.screening):
        if silent := [name for name in bundle.classes if name not in named]:
            return f"It can answer only {listed(named, 'or')}, and never {listed(silent, 'or')}."
        return f"It can answer {listed(named, 'or')}."
    positive = f"positive ({listed((name for name in bundle.classes if name not in bundle.negative), 'or')})"
    negative = f"negative ({listed(bundle.negative, 'or')})"
    findings = f"{positive} or {negative}"
    if "negative" not in screening.findings:
        findings = f"only {positive}, so it clears nobody"
    elif "positive" not in screening.findings:
        findings = f"only {negative}, so it flags nobody"
    return f"It can answer {findings}." + (f" It can also name {listed(named, 'or')}." if named else "")
