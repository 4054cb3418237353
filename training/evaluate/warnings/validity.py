"""Reasons why the figures may not measure disease at all."""

from training.evaluate.assessment import Assessment
from training.evaluate.confounding import Predictor
from training.evaluate.warnings.warning import ModelWarning, Warnings
from training.evaluate.wording import counted, percent


def simulated(assessment: Assessment) -> Warnings:
    cases = assessment.cases
    if cases.cohort.simulated:
        yield ModelWarning("simulated", "The data is simulated: these figures say nothing about people.")
    elif cases.bundle.simulated:
        yield ModelWarning(
            "simulated", "The model was trained on simulated data, and never runs on a real sensor."
        )


def earlier_objections(assessment: Assessment) -> Warnings:
    for code, message in ((item.code, item.message) for item in assessment.earlier):
        if code == "failed_evaluation":
            yield ModelWarning(code, message)
        else:
            yield ModelWarning("unfit_in_training", f"From its training: {message}")


def overlap(assessment: Assessment) -> Warnings:
    whole, found = assessment.whole_cohort, assessment.overlap
    if found.unchecked:
        yield ModelWarning(
            "overlap_unchecked",
            f"Overlap with training could not be checked: {found.unchecked}. "
            "If the model has seen these subjects, the figures are too good.",
        )
    if not found.seen.any():
        return
    codes, copies = whole.count_subjects(found.subject), int(found.sample.sum())
    shared = f"This cohort overlaps with training: it shares {counted(codes, 'subject code')} and "
    shared += f"{counted(copies, 'identical sample')}."
    if found.seen.all():
        effect = "No subject is new, so these figures are too good and say nothing of new people."
    else:
        left_out = f"{counted(int(found.seen.sum()), 'sample')} from "
        effect = f"The figures leave out {left_out}{counted(whole.count_subjects(found.seen), 'subject')}."
    advice = (
        "" if copies else " If these are other people under the same codes, give them codes of their own."
    )
    yield ModelWarning("overlap", f"{shared} {effect}{advice}")


def chance(assessment: Assessment) -> Warnings:
    figures = assessment.figures
    if not assessment.cases.valid.any():
        return
    if figures.beats_chance is None:
        yield ModelWarning(
            "chance_unchecked",
            "Fewer than two of the model's classes have a valid sample here, so it cannot be compared with guessing.",
        )
    elif not figures.beats_chance:
        held = f", when each “{assessment.hold_out}” is held out" if assessment.hold_out else ""
        # A good model cannot prove itself on a few new subjects either.
        is_fault = assessment.trained or assessment.has_declined
        yield ModelWarning(
            "chance",
            "The model is no better than chance: guessing could do as well on "
            f"{counted(figures.subjects, 'subject')}{held}.",
            "chance" if is_fault else None,
        )


def confounding(assessment: Assessment) -> Warnings:
    if not (found := assessment.confounding):
        return
    rivals = found.rivals()
    for item in rivals:
        what = (
            "the metadata columns together predict"
            if item.column is None
            else f"“{item.column}” alone predicts"
        )
        how = "better than" if item.balanced_accuracy > item.model + 0.05 else "about as well as"
        yield ModelWarning(
            "confounding",
            f"Confounding: {what} {f'who is {item.condition}' if item.condition else 'the label'} {how} the model does "
            f"({_scores(item)}). Unless that only restates the diagnosis, the model may have learnt it instead of "
            "the disease.",
            "confounded" if assessment.trained else None,
        )
    for item in found.predictors:
        if item.standing == "linked" and item.column not in (None, *(rival.column for rival in rivals)):
            yield ModelWarning(
                "imbalance",
                f"The classes differ in “{item.column}”, which alone gives {_scores(item)}. "
                "That may explain part of the model's accuracy.",
            )


def _scores(item: Predictor) -> str:
    return (
        f"{percent(item.balanced_accuracy)} balanced accuracy, against the model's {percent(item.model)} "
        f"and {percent(item.chance)} by guessing"
    )
