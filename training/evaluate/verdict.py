"""The verdict in plain words: the same for the terminal, for JSON and for the top of the report."""

from dataclasses import dataclass
from typing import Any

from training.evaluate.assessment import Assessment
from training.evaluate.conditions import screened_for
from training.evaluate.statistics import Estimate
from training.evaluate.warnings import Worry, find_worries
from training.evaluate.wording import counted, exact_percent, listed, percent, with_interval

# The first of these that applies is the headline, since no figure means much beside it.
_OVERRIDING = {
    "chance": "This model is no better than chance.",
    "confounding": "These figures may reflect confounding rather than disease.",
    "refers_everything": "This model gives no results: it refers every valid sample.",
}


@dataclass(frozen=True)
class Verdict:
    headline: str
    findings: list[str]
    worries: list[Worry]
    json: dict[str, Any]

    def lines(self) -> list[str]:
        worries = ["Worries:", *(f"  ! {worry.message}" for worry in self.worries)] if self.worries else []
        return [self.headline, *(f"  {finding}" for finding in self.findings), *worries]


def judge(assessment: Assessment, prevalence: float | None = None) -> Verdict:
    """With a `prevalence`, the verdict includes predictive values."""
    worries = find_worries(assessment)
    findings = _findings(assessment)
    bundle, whole, overlap = assessment.cases.bundle, assessment.whole_cohort, assessment.overlap
    json = {
        "model": bundle.id,
        "assay": bundle.assay,
        "method": bundle.method,
        "classes": bundle.classes,
        "simulated": whole.simulated,
        **assessment.figures,
        "overlap": None
        if overlap.unchecked
        else {
            "subjects": whole.count_subjects(overlap.subject),
            "samples": int(overlap.sample.sum()),
            "left_out": len(whole) - len(assessment.cases),
        },
        "worries": [worry._asdict() for worry in worries],
    }
    if prevalence is not None:
        sentences, json["predictive_values"] = _predictive_values(assessment, prevalence)
        findings += sentences
    return Verdict(_headline(assessment, worries), findings, worries, json)


def estimate(assessment: Assessment, name: str) -> Estimate | None:
    """One of the figures that have an interval."""
    figures = assessment.figures
    return None if figures[name] is None else Estimate(figures[name], *figures[f"{name}_interval"])


def _headline(assessment: Assessment, worries: list[Worry]) -> str:
    figures, codes = assessment.figures, {worry.code for worry in worries}
    if figures["accuracy"] is None:
        return "No sample is valid, so the model could not be judged."
    if assessment.overlap.seen.all():
        return "This is no test of the model: it was trained on these subjects."
    if overriding := [sentence for code, sentence in _OVERRIDING.items() if code in codes]:
        return overriding[0]
    if not (accepted := estimate(assessment, "accepted_accuracy")):
        return "No sample got a result."
    short = f", short of the {exact_percent(figures['target_accuracy'])} target" * ("missed_target" in codes)
    results = "On simulated data, results" if assessment.cases.cohort.simulated else "Results"
    return (
        f"{results} are right {percent(accepted.value)} of the time "
        f"(plausibly {percent(accepted.low)} to {percent(accepted.high)}){short}, "
        f"and {percent(figures['coverage'])} of samples get one."
    )


def _findings(assessment: Assessment) -> list[str]:
    cases, figures = assessment.cases, assessment.figures
    unseen = " that fitting, tuning and the thresholds never saw" if assessment.is_held_out else ""
    classes = listed(
        f"{cases.count_subjects(cases.labels == label):,} {cases.names[label]}" for label in cases.present
    )
    findings = [
        f"Judged on {counted(figures['samples'], 'sample')} from {counted(figures['subjects'], 'subject')}"
        f"{unseen} ({classes}).",
        f"{percent(figures['coverage'])} get a result, {percent(figures['referred'])} are referred and "
        f"{percent(figures['invalid'])} are invalid.",
    ]
    if accepted := estimate(assessment, "accepted_accuracy"):
        wrong = int((cases.answered & ~cases.right).sum())
        findings.append(
            f"Of {counted(int(cases.answered.sum()), 'result')}, {with_interval(accepted)} are right "
            f"and {wrong:,} wrong. The target is {exact_percent(figures['target_accuracy'])}."
        )
    if accuracy := estimate(assessment, "accuracy"):
        findings.append(f"If no valid sample were referred, {with_interval(accuracy)} would be right.")
    ill = cases.known & (cases.labels != cases.healthy)
    if accepted and cases.healthy is not None and ill.any():
        healthy = cases.bundle.healthy
        findings.append(
            f"Of {counted(int(ill.sum()), 'sample')} that are not {healthy}, "
            f"{int((cases.results[ill] == cases.healthy).sum()):,} got the result {healthy}."
        )
    return findings


def _predictive_values(assessment: Assessment, prevalence: float) -> tuple[list[str], dict[str, Any]]:
    cases = assessment.cases
    sentences, values = [], {}
    for at, condition in enumerate(screened_for(cases)):
        found = condition.detect(cases, cases.results, prevalence)
        both = {"positive": found.positive_value, "negative": found.negative_value}
        values[condition.name] = {side: value and value._asdict() for side, value in both.items()}
        parts = [
            f"{with_interval(value)} of {side} results are right" for side, value in both.items() if value
        ]
        if parts and at < (3 if cases.healthy is None else 1):  # the report and the JSON have the rest
            sentences.append(
                f"Where {exact_percent(prevalence)} of those tested are {condition.name}, {' and '.join(parts)}."
            )
    return sentences, {"prevalence": prevalence, "conditions": values}
