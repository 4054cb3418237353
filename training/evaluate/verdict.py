"""The verdict in plain words: the same for the terminal, for JSON and for the top of the report."""

from dataclasses import dataclass
from typing import Any

from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.conditions import Condition, screened_for
from training.evaluate.statistics import Detection
from training.evaluate.warnings import ModelWarning, find_warnings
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
    summary: list[str]
    warnings: list[ModelWarning]
    prevalence: float | None

    def lines(self) -> list[str]:
        warnings = (
            ["Warnings:", *(f"  ! {warning.message}" for warning in self.warnings)] if self.warnings else []
        )
        return [self.headline, *(f"  {sentence}" for sentence in self.summary), *warnings]


def judge(assessment: Assessment, prevalence: float | None = None) -> Verdict:
    """With a `prevalence`, the verdict includes predictive values."""
    warnings = find_warnings(assessment)
    summary = _summary(assessment) + (_predictive_values(assessment.cases, prevalence) if prevalence else [])
    return Verdict(_headline(assessment, warnings), summary, warnings, prevalence)


def verdict_json(assessment: Assessment, verdict: Verdict) -> dict[str, Any]:
    bundle, whole, overlap = assessment.cases.bundle, assessment.whole_cohort, assessment.overlap
    json = {
        "model": bundle.id,
        "assay": bundle.assay,
        "method": bundle.method,
        "classes": bundle.classes,
        "simulated": whole.simulated,
        **vars(assessment.figures),
        "overlap": None
        if overlap.unchecked
        else {
            "subjects": whole.count_subjects(overlap.subject),
            "samples": int(overlap.sample.sum()),
            "left_out": len(whole) - len(assessment.cases),
        },
        "worries": [warning._asdict() for warning in verdict.warnings],
    }
    if verdict.prevalence:
        conditions = {
            condition.name: {
                side: value and value._asdict() for side, value in found.predictive_values.items()
            }
            for condition, found in _detections(assessment.cases, verdict.prevalence).items()
        }
        json["predictive_values"] = {"prevalence": verdict.prevalence, "conditions": conditions}
    return json


def _headline(assessment: Assessment, warnings: list[ModelWarning]) -> str:
    figures, codes = assessment.figures, {warning.code for warning in warnings}
    if figures.accuracy is None:
        return "No sample is valid, so the model could not be judged."
    if assessment.overlap.seen.all():
        return "This is no test of the model: it was trained on these subjects."
    if overriding := [sentence for code, sentence in _OVERRIDING.items() if code in codes]:
        return overriding[0]
    if not (accepted := assessment.result_accuracy):
        return "No sample got a result."
    short = f", short of the {exact_percent(figures.target_accuracy)} target" * ("missed_target" in codes)
    results = "On simulated data, results" if assessment.cases.cohort.simulated else "Results"
    return (
        f"{results} are right {percent(accepted.value)} of the time "
        f"(plausibly {percent(accepted.low)} to {percent(accepted.high)}){short}, "
        f"and {percent(figures.coverage)} of samples get one."
    )


def _summary(assessment: Assessment) -> list[str]:
    cases, figures = assessment.cases, assessment.figures
    unseen = " that fitting, tuning and the thresholds never saw" if assessment.is_held_out else ""
    classes = listed(
        f"{cases.count_subjects(cases.labels == label):,} {cases.names[label]}" for label in cases.present
    )
    summary = [
        f"Judged on {counted(figures.samples, 'sample')} from {counted(figures.subjects, 'subject')}"
        f"{unseen} ({classes}).",
        f"{percent(figures.coverage)} get a result, {percent(figures.referred)} are referred and "
        f"{percent(figures.invalid)} are invalid.",
    ]
    if accepted := assessment.result_accuracy:
        wrong = int(cases.wrong.sum())
        summary.append(
            f"Of {counted(int(cases.answered.sum()), 'result')}, {with_interval(accepted)} are right "
            f"and {wrong:,} wrong. The target is {exact_percent(figures.target_accuracy)}."
        )
    if accuracy := assessment.accuracy:
        summary.append(f"If no valid sample were referred, {with_interval(accuracy)} would be right.")
    ill = cases.known & (cases.labels != cases.healthy)
    if accepted and cases.healthy is not None and ill.any():
        healthy = cases.bundle.healthy
        summary.append(
            f"Of {counted(int(ill.sum()), 'sample')} that are not {healthy}, "
            f"{int((cases.results[ill] == cases.healthy).sum()):,} got the result {healthy}."
        )
    return summary


def _detections(cases: Cases, prevalence: float) -> dict[Condition, Detection]:
    return {item: item.detect(cases, cases.results, prevalence) for item in screened_for(cases)}


def _predictive_values(cases: Cases, prevalence: float) -> list[str]:
    sentences = []
    widest = list(_detections(cases, prevalence).items())[: 3 if cases.healthy is None else 1]
    for condition, found in widest:  # the report and the JSON have the rest
        values = found.predictive_values.items()
        if parts := [
            f"{with_interval(value)} of {side} results are right" for side, value in values if value
        ]:
            sentences.append(
                f"Where {exact_percent(prevalence)} of those tested are {condition.name}, {' and '.join(parts)}."
            )
    return sentences
