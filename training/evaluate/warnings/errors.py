"""Wrong answers beyond what the model promised: overall, by class, by answer and by subgroup.

A promise holds on average over cohorts, so one cohort often falls a little short. That is a warning. It makes the
model unfit only where luck cannot explain it.
"""

from collections.abc import Iterator

import numpy as np

from models.records.samples import Bools, Floats
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.confounding import FALSE_ALARMS
from training.evaluate.warnings.warning import ModelWarning, Warnings
from training.evaluate.wording import counted, exact_percent, listed, percent
from training.metrics.confidence import effective_subjects, wilson_bound

MIN_MISTAKEN = 3  # subjects; Wilson's interval makes too much of one or two errors
_LUCK = {True: "Luck cannot explain the gap.", False: "The gap is within what luck could explain."}


def findings(assessment: Assessment) -> Warnings:
    cases = assessment.cases
    if not (screening := cases.screening):
        return
    promises = [
        ("sensitivity", screening.sensitivity, name, cases.labels == label, "negative", cases.negative)
        for label, name in enumerate(cases.bundle.classes)
        if label not in screening.negative
    ]
    well = listed(cases.bundle.negative, "or")
    promises.append(("specificity", screening.specificity, well, cases.well, "positive", cases.positive))
    for promise, target, name, members, finding, wrong in promises:
        among = members & cases.valid
        if (clearly := _exceeds(cases, wrong, among, 1 - target)) is not None:
            yield ModelWarning(
                f"missed_{promise}",
                f"{wrong[among].mean():.1%} of the {among.sum():,} valid samples of {name} were called {finding}, and "
                f"a {promise} of {exact_percent(target)} allows {exact_percent(1 - target)}. {_LUCK[clearly]}",
                "missed_target" if clearly else None,
            )


def labels(assessment: Assessment) -> Warnings:
    cases, target = assessment.cases, assessment.figures.target_accuracy
    if (clearly := _exceeds(cases, ~cases.right, cases.labelled, 1 - target)) is not None:
        # Where a class is absent, each time that it is named is wrong, however seldom that is.
        is_fault = clearly and cases.present == list(range(len(cases.bundle.classes)))
        yield ModelWarning(
            "missed_target",
            f"Results that name a class fell short of the {exact_percent(target)} target: "
            f"{cases.right[cases.labelled].mean():.1%} were right. {_LUCK[clearly]}",
            "missed_target" if is_fault else None,
        )


def mistaken_classes(assessment: Assessment) -> Warnings:
    """A rare class can be mistaken wholesale while the results as a whole meet their target."""
    cases = assessment.cases
    for label, name in enumerate(cases.bundle.classes):
        members = cases.labels == label
        wrong = members & cases.labelled & ~cases.right
        if (clearly := _exceeds(cases, wrong, members, 1 - assessment.figures.target_accuracy)) is not None:
            called = np.bincount(cases.results[wrong])
            calls = listed(f"{count:,} as {cases.names[at]}" for at, count in enumerate(called) if count)
            yield ModelWarning(
                "mistaken_class",
                f"{percent(wrong[members].mean())} of the {members.sum():,} samples of {name} got a wrong result: "
                f"{calls}.",
                "missed_target" if clearly else None,
            )


def unreliable_answers(assessment: Assessment) -> Warnings:
    """What someone who is given this answer should know. It depends on the cohort's mix of classes."""
    cases = assessment.cases
    answers = [
        (name, cases.results == label, ~cases.right) for label, name in enumerate(cases.bundle.classes)
    ]
    answers += [
        ("positive", cases.positive & cases.known, cases.well),
        ("negative", cases.negative & cases.known, cases.sick),
    ]
    for name, given, wrong in answers:
        if _exceeds(cases, wrong, given, 1 - assessment.figures.target_accuracy):
            yield ModelWarning(
                "unreliable_answer",
                f"The answer {name} was wrong {(given & wrong).sum():,} of the {given.sum():,} times that it was "
                f"given ({percent(wrong[given].mean())}), with this cohort's mix of classes.",
            )


def decline(assessment: Assessment) -> Warnings:
    now, then = assessment.figures.accuracy, assessment.cases.bundle.evaluation.accuracy
    if assessment.has_declined and now is not None and then is not None:
        yield ModelWarning(
            "worse_than_training",
            f"Accuracy is {percent(now)} here, well under the {percent(then)} of its "
            "validation in training: the subjects, the instrument or the mix of classes differ.",
        )


def weak_subgroups(assessment: Assessment) -> Warnings:
    """With Bonferroni's correction for all the levels of all the columns."""
    cases = assessment.cases
    levels = list(_levels(cases))
    doubt = FALSE_ALARMS / max(len(levels), 1)
    by_class = np.bincount(cases.labels, cases.right) / np.maximum(np.bincount(cases.labels, cases.valid), 1)
    for where, members in levels:
        if said := _wrong_results(assessment, members, doubt) or _wrong_guesses(
            cases, members, by_class, doubt
        ):
            yield ModelWarning("weak_subgroup", f"Where {where}, {said}.")


def _levels(cases: Cases) -> Iterator[tuple[str, Bools]]:
    for factor in cases.factors:
        names, codes = factor.levels()
        for code in np.unique(codes[cases.valid]):
            yield f"“{factor.name}” is {names[code]}", cases.valid & (codes == code)


def _wrong_results(assessment: Assessment, members: Bools, doubt: float) -> str | None:
    """What the device would say, against what it says to the others."""
    cases = assessment.cases
    here, others = cases.answered & members, cases.answered & ~members
    if cases.count_subjects(cases.wrong & here) < MIN_MISTAKEN or not others.any():
        return None
    wrong, usual = float(cases.wrong[here].mean()), float(cases.wrong[others].mean())
    at_least = wilson_bound(wrong, effective_subjects(cases.groups[here]), doubt)
    limit = max(
        float(wilson_bound(usual, effective_subjects(cases.groups[others]), 0.8)),
        1 - assessment.figures.target_accuracy,
    )
    if at_least <= limit or wrong - usual <= 0.15:
        return None
    return (
        f"only {percent(1 - wrong)} of {counted(int(here.sum()), 'result')} are right, against "
        f"{percent(1 - usual)} for the others"
    )


def _wrong_guesses(cases: Cases, members: Bools, by_class: Floats, doubt: float) -> str | None:
    """The likeliest class, against what the level's mix of classes would lead one to expect."""
    accuracy, usual = float(cases.right[members].mean()), float(by_class[cases.labels[members]].mean())
    subjects = effective_subjects(cases.groups[members])
    if wilson_bound(accuracy, subjects, 1 - doubt) >= usual or usual - accuracy <= max(
        0.1, MIN_MISTAKEN / subjects
    ):
        return None
    return (
        f"the likeliest class is right for only {percent(accuracy)} of samples, against {percent(usual)} "
        "for the same classes overall"
    )


def _exceeds(cases: Cases, wrong: Bools, among: Bools, limit: float) -> bool | None:
    """None if the share that is wrong keeps within the limit; otherwise whether it is beyond luck."""
    if not (found := cases.share(wrong, among)) or found.value <= limit + 1e-9:
        return None
    return found.low > limit and cases.count_subjects(wrong & among) >= MIN_MISTAKEN
