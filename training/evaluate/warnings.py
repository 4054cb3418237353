"""Everything that should make a reviewer doubt the figures or the model, the gravest first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from training.evaluate.assessment import Assessment
from training.evaluate.confounding import FALSE_ALARMS
from training.evaluate.overlap import has_no_subjects
from training.evaluate.wording import counted, exact_percent, listed, percent
from training.metrics.confidence import effective_subjects, wilson_bound

FEW_SUBJECTS = 20  # in a class; with fewer, its sensitivity is known to no better than about ±20 points
LOW_COVERAGE = 0.5
MANY_INVALID = 0.05
MANY_INVALID_IN_CLASS = 0.15


class ModelWarning(NamedTuple):
    code: str
    message: str


def find_warnings(assessment: Assessment) -> list[ModelWarning]:
    checks = (
        *(_simulated, _overlap, _chance, _confounding, _labels, _refusals, _target, _mistaken_classes),
        *(_decline, _weak_subgroups, _invalid, _subjects),
    )
    return [warning for check in checks for warning in check(assessment)]


def _simulated(assessment: Assessment) -> Iterator[ModelWarning]:
    cases = assessment.cases
    if cases.cohort.simulated:
        yield ModelWarning("simulated", "The data is simulated: these figures say nothing about people.")
    elif cases.bundle.simulated:
        yield ModelWarning(
            "simulated", "The model was trained on simulated data, and never runs on a real sensor."
        )


def _overlap(assessment: Assessment) -> Iterator[ModelWarning]:
    whole, overlap = assessment.whole_cohort, assessment.overlap
    if overlap.unchecked:
        yield ModelWarning(
            "overlap_unchecked",
            f"Overlap with training could not be checked: {overlap.unchecked}. "
            "If the model has seen these subjects, the figures flatter it.",
        )
    if not overlap.seen.any():
        return
    codes, copies = whole.count_subjects(overlap.subject), int(overlap.sample.sum())
    shared = f"This cohort overlaps with training: it shares {counted(codes, 'subject code')} and "
    shared += f"{counted(copies, 'identical sample')}."
    if overlap.seen.all():
        effect = "No subject is new, so these figures flatter the model and say nothing of new people."
    else:
        left_out = f"{counted(int(overlap.seen.sum()), 'sample')} from "
        effect = f"The figures leave out {left_out}{counted(whole.count_subjects(overlap.seen), 'subject')}."
    advice = (
        "" if copies else " If these are other people under the same codes, give them codes of their own."
    )
    yield ModelWarning("overlap", f"{shared} {effect}{advice}")


def _chance(assessment: Assessment) -> Iterator[ModelWarning]:
    beats = assessment.figures.beats_chance
    if beats is None:
        yield ModelWarning(
            "chance_unchecked",
            "Fewer than two of the model's classes have a valid sample here, so it cannot be compared with guessing.",
        )
    elif not beats:
        subjects = counted(assessment.figures.subjects, "subject")
        yield ModelWarning(
            "chance", f"The model is no better than chance: guessing could do as well on {subjects}."
        )


def _confounding(assessment: Assessment) -> Iterator[ModelWarning]:
    cases = assessment.cases
    if not cases.cohort.simulated and not cases.factors:
        yield ModelWarning(
            "no_metadata",
            "The cohort records nothing such as age, site or batch, so nobody can tell whether the classes also "
            "differ in those.",
        )
    if not (found := assessment.confounding):
        return
    against = f"balanced accuracy, against the model's {percent(found.model)} and {percent(found.chance)} by guessing"
    rivals = [item for item in found.predictors if item.standing == "rival"]
    for item in [item for item in rivals if item.column is not None] or rivals:
        what = (
            "the metadata columns together predict"
            if item.column is None
            else f"“{item.column}” alone predicts"
        )
        how = "better than" if item.balanced_accuracy > found.model + 0.05 else "about as well as"
        yield ModelWarning(
            "confounding",
            f"Confounding: {what} the label {how} the model does ({percent(item.balanced_accuracy)} {against}). "
            "Unless that only restates the diagnosis, the model may have learnt it instead of the disease.",
        )
    for item in found.predictors:
        if item.standing == "linked" and item.column is not None:
            yield ModelWarning(
                "imbalance",
                f"The classes differ in “{item.column}”, which alone gives {percent(item.balanced_accuracy)} "
                f"{against}. That cannot explain all of the model's accuracy, but may explain part.",
            )


def _labels(assessment: Assessment) -> Iterator[ModelWarning]:
    cases = assessment.cases
    classes = cases.bundle.classes
    if unknown := [cases.names[label] for label in cases.present if label >= len(classes)]:
        yield ModelWarning(
            "unknown_labels",
            f"The model has no class for {listed(unknown)} ({counted(int((~cases.known).sum()), 'sample')}). "
            f"These count as wrong, and {int((cases.answered & ~cases.known).sum()):,} of them got a result. "
            f"If it is another name for one of {listed(classes)}, rename it in the cohort.",
        )
    if absent := [name for label, name in enumerate(classes) if label not in cases.present]:
        yield ModelWarning(
            "missing_classes",
            f"The figures include no subject of {listed(absent)}, so they cannot show how often those are missed.",
        )


def _refusals(assessment: Assessment) -> Iterator[ModelWarning]:
    cases, figures = assessment.cases, assessment.figures
    target, answerable = exact_percent(figures.target_accuracy), figures.answered_classes
    if not answerable:
        yield ModelWarning("refers_everything", _why_nothing_is_answered(assessment))
        return
    given = {cases.names[label] for label in np.unique(cases.results[cases.answered])}
    if silent := [name for name in cases.bundle.classes if name not in answerable]:
        yield ModelWarning(
            "never_answered",
            f"The model never gives the result {listed(silent, 'or')}: its training data cannot support {target} "
            "accuracy there. Those subjects are referred or misclassified."
            + " Some validation folds did give it, and the figures include those results."
            * bool(given & set(silent)),
        )
    untried = [name for name in answerable if name not in given and cases.names.index(name) in cases.present]
    if untried:
        yield ModelWarning(
            "unconfirmed",
            f"The model can give the result {listed(untried)}, but no sample here got it, so its accuracy is "
            "unconfirmed. Evaluate it on more subjects.",
        )
    if figures.referred > 1 - LOW_COVERAGE:
        yield ModelWarning(
            "low_coverage", f"Most samples ({percent(figures.referred)}) are referred to a person."
        )


def _why_nothing_is_answered(assessment: Assessment) -> str:
    training = assessment.cases.bundle.evaluation
    target = exact_percent(training.target_accuracy)
    cause = (
        f"the data cannot support {target} accuracy"
        if training.beats_chance
        else "it is no better than chance"
    )
    return f"This model refers everything{'' if assessment.trained else ', as decided in training'}: {cause}."


def _target(assessment: Assessment) -> Iterator[ModelWarning]:
    figures = assessment.figures
    accuracy, target = figures.accepted_accuracy, figures.target_accuracy
    if accuracy is not None and accuracy < target:
        clearly = figures.accepted_accuracy_interval and figures.accepted_accuracy_interval[1] < target
        yield ModelWarning(
            "missed_target",
            f"Results fell short of the {exact_percent(target)} target: {accuracy:.1%} were right. "
            + ("Luck cannot explain the gap." if clearly else "The gap is within what luck could explain."),
        )


def _mistaken_classes(assessment: Assessment) -> Iterator[ModelWarning]:
    """A rare class can be missed wholesale while the results as a whole meet their target."""
    cases = assessment.cases
    for label in cases.present:
        members = cases.labels == label
        wrong = members & cases.known & cases.wrong
        if wrong.sum() > (1 - assessment.figures.target_accuracy) * members.sum() + 1e-9:
            called = np.bincount(cases.results[wrong])
            calls = listed(f"{count:,} as {cases.names[at]}" for at, count in enumerate(called) if count)
            yield ModelWarning(
                "mistaken_class",
                f"{percent(wrong.sum() / members.sum())} of the {members.sum():,} samples of {cases.names[label]} "
                f"got a wrong result: {calls}.",
            )


def _decline(assessment: Assessment) -> Iterator[ModelWarning]:
    now, then = assessment.figures, assessment.cases.bundle.evaluation
    if now.accuracy is None or not (now.accuracy_interval and then.accuracy and then.accuracy_interval):
        return
    if now.accuracy_interval[1] < then.accuracy_interval[0]:
        yield ModelWarning(
            "worse_than_training",
            f"Accuracy is {percent(now.accuracy)} here, well under the {percent(then.accuracy)} of its "
            "validation in training: the subjects, the instrument or the mix of classes differ.",
        )


def _weak_subgroups(assessment: Assessment) -> Iterator[ModelWarning]:
    """Levels that do worse than their mix of classes would lead one to expect, after Bonferroni's correction."""
    cases = assessment.cases
    valid, labels = cases.valid, cases.labels
    factors = [(factor.name, *factor.levels()) for factor in cases.factors]
    trials = sum(len(names) for _, names, _ in factors)
    expected = (np.bincount(labels, cases.right) / np.maximum(np.bincount(labels, valid), 1))[labels]
    for column, names, codes in factors:
        for code in np.unique(codes[valid]):
            among = valid & (codes == code)
            accuracy, usual = float(cases.right[among].mean()), float(expected[among].mean())
            subjects = effective_subjects(cases.groups[among])
            at_best = wilson_bound(accuracy, subjects, 1 - FALSE_ALARMS / trials)
            # Wilson's bound is too hopeful for one or two errors where almost none are expected.
            if at_best < usual and usual - accuracy > max(0.1, 3 / subjects):
                yield ModelWarning(
                    "weak_subgroup",
                    f"Where “{column}” is {names[code]}, the likeliest class is right for only {percent(accuracy)} "
                    f"of samples, against {percent(usual)} for the same classes overall.",
                )


def _invalid(assessment: Assessment) -> Iterator[ModelWarning]:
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
            + (f", including {listed(worst)}" if worst else "")
            + ". The accuracy figures leave them out.",
        )


def _subjects(assessment: Assessment) -> Iterator[ModelWarning]:
    cases = assessment.cases
    counts = {
        cases.names[at]: cases.count_subjects(cases.valid & (cases.labels == at)) for at in cases.present
    }
    if few := [f"{name} has {count}" for name, count in counts.items() if count < FEW_SUBJECTS]:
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
