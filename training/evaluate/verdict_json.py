"""What `train --json` and `evaluate --json` print. See docs/reports.md."""

import math
from dataclasses import asdict

from models.records.message import Json
from training.evaluate.assessment import Assessment
from training.evaluate.conditions import screened_for
from training.evaluate.statistics import Estimate
from training.evaluate.verdict import Verdict


def verdict_json(assessment: Assessment, verdict: Verdict) -> object:
    cases, whole, overlap = assessment.cases, assessment.whole_cohort, assessment.overlap
    bundle, against = cases.bundle, assessment.against
    shared = {
        "subjects": whole.count_subjects(overlap.subject),
        "samples": int(overlap.sample.sum()),
        "left_out": len(whole) - len(cases),
    }
    content = {
        "model": bundle.id,
        "assay": bundle.assay,
        "method": bundle.method,
        "classes": bundle.classes,
        "simulated": whole.simulated,
        "fit_to_deploy": verdict.fit,
        "headline": verdict.headline,
        **asdict(assessment.figures),
        "objections": [asdict(item) for item in (*verdict.objections, *assessment.earlier)],
        "findings": _findings(assessment, verdict.prevalence),
        "sites": {column: list(map(asdict, levels)) for column, levels in assessment.sites.items()},
        "overlap": None if overlap.unchecked else shared,
        "worries": [{"code": warning.code, "message": warning.message} for warning in verdict.warnings],
        "advice": verdict.advice,
    }
    if prevalence := verdict.prevalence:
        values = {item.name: item.detect(cases, prevalence).predictive_values for item in screened_for(cases)}
        content["predictive_values"] = {"prevalence": prevalence, "conditions": values}
    if against:
        content["against"] = asdict(against)
    return _plain(content)


def _findings(assessment: Assessment, prevalence: float | None) -> Json | None:
    promised, figures = assessment.cases.screening, assessment.screening
    if not (promised and figures):
        return None
    counts = figures.per_thousand(prevalence) if prevalence else None
    return {
        "negative_classes": assessment.cases.bundle.negative,
        "possible": promised.findings,
        "target_sensitivity": promised.sensitivity,
        "target_specificity": promised.specificity,
        **asdict(figures),
        "likelihood_ratios": figures.likelihood_ratios(),
        "per_thousand": counts and dict(zip(("sick", "well"), counts, strict=True)),
    }


def _plain(value: object) -> object:
    """An estimate gets names for its parts, and a ratio with no upper limit gets null."""
    if isinstance(value, Estimate):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
