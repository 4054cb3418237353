"""Answers that the model cannot give, or seldom gives."""

from training.evaluate.assessment import Assessment
from training.evaluate.warnings.warning import ModelWarning, Warnings
from training.evaluate.wording import exact_percent, listed, percent
from training.fit.findings import subjects_needed
from training.metrics.confidence import wilson_bound

LOW_COVERAGE = 0.5
ENOUGH_SUBJECTS = 20  # new ones, of whom none got a result, to hold that against the model


def none_possible(assessment: Assessment) -> Warnings:
    cases, training = assessment.cases, assessment.cases.bundle.evaluation
    if not assessment.can_answer:
        cause = (
            "the data cannot support its targets" if training.beats_chance else "it is no better than chance"
        )
        when = "" if assessment.trained else ", as decided in training"
        is_fault = assessment.trained and training.beats_chance  # chance is an objection of its own
        message = f"This model refers everything{when}: {cause}."
        yield ModelWarning("refers_everything", message, "no_results" if is_fault else None)
    elif not cases.answered.any():
        tried = cases.count_subjects(~cases.too_few_acquisitions)
        is_fault = assessment.trained or tried >= ENOUGH_SUBJECTS
        message = f"No sample got a result: {percent(assessment.figures.invalid)} were invalid, and the rest referred."
        yield ModelWarning("no_results", message, "no_results" if is_fault else None)


def withheld(assessment: Assessment) -> Warnings:
    cases, figures = assessment.cases, assessment.figures
    classes, screening = cases.bundle.classes, cases.screening
    if screening and cases.bundle.evaluation.beats_chance:
        if "negative" not in screening.findings:
            short = {name: [name] for name in classes if name not in cases.bundle.negative}
            yield _no_finding(assessment, "negative", "sensitivity", screening.sensitivity, short)
        if "positive" not in screening.findings:
            short = {listed(cases.bundle.negative): list(cases.bundle.negative)}
            yield _no_finding(assessment, "positive", "specificity", screening.specificity, short)
    if not assessment.can_answer:
        return
    given = {record.label for record in cases.records}
    if silent := [name for name in classes if name not in figures.answered_classes]:
        effect = "can still get a finding" if screening else "are referred or misclassified"
        yield ModelWarning(
            "never_answered",
            f"The model never names the class {listed(silent, 'or')}: its training data cannot support "
            f"{exact_percent(figures.target_accuracy)} accuracy there. Those subjects {effect}."
            + " Some validation folds did name it, and the figures include those results."
            * bool(given & {*silent}),
        )
    present = {cases.names[label] for label in cases.present}
    untried = [name for name in figures.answered_classes if name in present - given]
    if untried and cases.answered.any():
        yield ModelWarning(
            "unconfirmed",
            f"The model can give the result {listed(untried)}, but no sample here got it, so its accuracy is "
            "unconfirmed. Evaluate it on more subjects.",
        )


def _no_finding(
    assessment: Assessment, finding: str, promise: str, target: float, sides: dict[str, list[str]]
) -> ModelWarning:
    """`sides` are the sets of classes that the promise needs subjects of, by name."""
    needed, sizes = subjects_needed(target), assessment.cases.bundle.card.subjects_by_class
    counts = {name: sum(sizes.get(member, 0) for member in members) for name, members in sides.items()}
    short = [f"{name} has {count}" for name, count in counts.items() if count < needed]
    return ModelWarning(
        f"never_{finding}",
        f"The model never answers {finding}. A {promise} of {exact_percent(target)} needs {needed} subjects with a "
        f"valid sample in {'each positive class' if finding == 'negative' else 'the negative classes'}"
        + (f", and {listed(short)}." if short else ", who share no sample with each other."),
    )


def few_given(assessment: Assessment) -> Warnings:
    cases = assessment.cases
    sides = {"positive": (cases.positive, cases.sick), "negative": (cases.negative, cases.well)}
    for finding in cases.screening.findings if cases.screening and cases.answered.any() else ():
        given, due = sides[finding]
        if due.any() and not (given & due).any():
            yield ModelWarning(
                "unconfirmed_finding",
                f"The model can answer {finding}, but none of the {due.sum():,} samples that should get that "
                "finding did.",
            )
    if assessment.can_answer and (referred := assessment.figures.referred) > 1 - LOW_COVERAGE:
        yield ModelWarning("low_coverage", f"Most samples ({percent(referred)}) are referred to a person.")


def unanswered_sites(assessment: Assessment) -> Warnings:
    for column, levels in assessment.sites.items():
        samples, results = sum(item.samples for item in levels), int(assessment.cases.answered.sum())
        for level in levels:
            others = (results - level.coverage * level.samples) / (samples - level.samples)
            # The bound is strict, since a cohort may have dozens of small batches.
            if wilson_bound(level.coverage, level.subjects, 0.999) < others and level.coverage < others / 2:
                outlook = "A new one may fare the same. " if column == assessment.hold_out else ""
                yield ModelWarning(
                    "unanswered_site",
                    f"Where “{column}” is {level.name}, only {percent(level.coverage)} of samples got a result "
                    f"({percent(level.invalid)} were invalid), against {percent(others)} elsewhere. {outlook}"
                    "To adapt the model to a place, train with labelled samples from it as a second cohort.",
                )
