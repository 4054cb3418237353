"""Ways in which the cohort limits what can be judged."""

import numpy as np

from models.analysis.drift import first_alarm
from training.evaluate.assessment import Assessment
from training.evaluate.overlap import has_no_subjects
from training.evaluate.warnings.warning import ModelWarning, Warnings
from training.evaluate.wording import counted, listed, percent

FEW_SUBJECTS = 20  # in a class; with fewer, its sensitivity is known to no better than about ±20 points
MANY_INVALID = 0.05
MANY_INVALID_IN_CLASS = 0.15


def few_acquisitions(assessment: Assessment) -> Warnings:
    bundle = assessment.cases.bundle
    if count := int(assessment.cases.too_few_acquisitions.sum()):
        usual = bundle.capture.acquisitions or bundle.policy.min_acquisitions
        yield ModelWarning(
            "few_acquisitions",
            f"The model was calibrated on tests of {usual} acquisitions, and gives no result from fewer than "
            f"{bundle.policy.min_acquisitions}. That leaves out {counted(count, 'sample')}. "
            f"To pool each subject's spectra into tests, give --acquisitions {usual}.",
        )


def drift(assessment: Assessment) -> Warnings:
    """As a device would see the cohort: in its order, with each subject's first test."""
    cases = assessment.whole_cohort
    if assessment.trained or cases.too_few_acquisitions.any():
        return
    firsts = np.sort(np.unique(cases.groups, return_index=True)[1])
    if count := first_alarm(cases.bundle.drift, (cases.records[at] for at in firsts)):
        yield ModelWarning(
            "drift",
            "Drift: these samples differ from those that the model was validated on, and a device would have stopped "
            f"giving results after {counted(count, 'subject')}. To adapt the model, add labelled samples from here to "
            "its training: train FIRST_COHORT LOCAL_COHORT.",
        )


def other_labels(assessment: Assessment) -> Warnings:
    cases = assessment.cases
    classes, unknown = cases.bundle.classes, ~cases.known
    if names := [cases.names[label] for label in cases.present if label >= len(classes)]:
        findings = (
            f" They take no part in the figures of findings; {int((cases.positive & unknown).sum()):,} were "
            f"called positive and {int((cases.negative & unknown).sum()):,} negative."
        )
        yield ModelWarning(
            "unknown_labels",
            f"The model has no class for {listed(names)} ({counted(int(unknown.sum()), 'sample')}). It named a "
            f"class for {int((cases.labelled & unknown).sum()):,} of them, which counts as wrong."
            f"{findings if cases.screening else ''} If it is another name for one of {listed(classes)}, "
            "rename it in the cohort.",
        )
    if absent := [name for label, name in enumerate(classes) if label not in cases.present]:
        yield ModelWarning(
            "missing_classes",
            f"The figures include no subject of {listed(absent)}, so they cannot show how often those are mistaken.",
        )


def many_invalid(assessment: Assessment) -> Warnings:
    cases, figures = assessment.cases, assessment.figures
    shares = {
        cases.names[label]: float(invalid.mean())
        for label in cases.present
        if (invalid := ~cases.valid[cases.labels == label]).sum() > 2
    }
    worst = [f"{percent(part)} of {name}" for name, part in shares.items() if part > MANY_INVALID_IN_CLASS]
    if worst or figures.invalid > MANY_INVALID:
        codes = ", ".join(f"{count:,} {code}" for code, count in figures.invalid_codes.items())
        yield ModelWarning(
            "many_invalid",
            f"{percent(figures.invalid)} of the samples are invalid ({codes})"
            + (f", including {listed(worst)}" if worst and cases.valid.any() else "")
            + ". The accuracy figures leave them out.",
        )


def no_metadata(assessment: Assessment) -> Warnings:
    if not assessment.cases.cohort.simulated and not assessment.cases.factors:
        yield ModelWarning(
            "no_metadata",
            "The cohort records nothing such as age, site or batch, so nobody can tell whether the classes also "
            "differ in those.",
        )


def few_subjects(assessment: Assessment) -> Warnings:
    cases = assessment.cases
    counts = {
        cases.names[at]: cases.count_subjects(cases.valid & (cases.labels == at)) for at in cases.present
    }
    few = [f"{name} has {count}" for name, count in counts.items() if count < FEW_SUBJECTS]
    if few and cases.valid.any():
        yield ModelWarning(
            "few_subjects",
            f"Few subjects: {listed(few)} with a valid sample. Under {FEW_SUBJECTS}, a class's figures are rough.",
        )
    if has_no_subjects(cases.cohort):
        yield ModelWarning(
            "rows_as_subjects",
            "Each row was taken for a different subject. If some come from one person or specimen, "
            "the figures are too good and the intervals too narrow.",
        )
