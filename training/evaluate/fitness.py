"""Keeping the verdict where `publish` and `install` look: in the bundle, or beside it after a failed evaluation."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from models.analysis.bundle import decode_bundle, encode_bundle
from models.analysis.model import Model
from models.analysis.objections import Failure, note_evaluation
from models.io.console import printable
from training.data.cohort import Cohort
from training.evaluate.assessment import Assessment
from training.evaluate.verdict import Verdict, judge
from training.fit.train import Trained


def with_verdict(trained: Trained) -> tuple[Trained, Assessment, Verdict]:
    """The same run, with any objections to its model stored in the bundle. They change its id."""
    assessment = Assessment.of_training(trained.cohort, trained)
    verdict = judge(assessment, trained.model.bundle.card.options.prevalence)
    if not (objections := verdict.objections):
        return trained, assessment, verdict
    bundle = trained.model.bundle
    data = encode_bundle(replace(bundle, evaluation=replace(bundle.evaluation, objections=tuple(objections))))
    trained = replace(trained, data=data, model=Model(decode_bundle(data)))
    return trained, Assessment.of_training(trained.cohort, trained), verdict


def samples_digest(cohort: Cohort) -> str:
    return hashlib.sha256(" ".join(sorted(cohort.fingerprints)).encode()).hexdigest()[:32]


def keep_outcome(bundle_path: Path, assessment: Assessment, verdict: Verdict) -> bool:
    """Returns whether the evaluation failed. Simulated samples prove nothing against a real model."""
    bundle, cohort = assessment.cases.bundle, assessment.cases.cohort
    samples, failure = samples_digest(cohort), None
    if verdict.objections and (bundle.simulated or not cohort.simulated):
        today = datetime.now(UTC).date().isoformat()
        name = printable(cohort.path.resolve().name)
        failure = Failure(bundle.id, samples, name, today, printable(verdict.objections[0].message))
    if verdict.fit is not None:  # a cohort that cannot tell clears no earlier failure
        note_evaluation(bundle_path, bundle.id, samples, failure)
    return failure is not None
