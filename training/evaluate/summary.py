"""The verdict's figures and advice, as sentences."""

import shlex
from collections.abc import Iterator

from models.records.record import Finding
from training.data.hold_out import why_not_held_out
from training.data.merge import COHORT_COLUMN
from training.evaluate.against import Against, Difference
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.conditions import screened_for
from training.evaluate.screening import Answer, Answers, ScreeningFigures
from training.evaluate.subgroups import Subgroup
from training.evaluate.wording import counted, exact_percent, listed, people, percent, points, with_interval

MAX_SITES_LISTED = 6
_FOLLOWED_UP: dict[Answer, str] = {"positive": "flagged", "referred": "referred"}


def summarize(assessment: Assessment, prevalence: float | None) -> list[str]:
    cases, figures, screening = assessment.cases, assessment.figures, assessment.screening
    sentences = [_judged_on(assessment)]
    sentences.append(
        f"{percent(figures.coverage)} get a result, {percent(figures.referred)} are referred and "
        f"{percent(figures.invalid)} are invalid."
    )
    if screening and cases.valid.any():
        sentences += _findings(cases, screening)
    sentences += [*_labels(assessment), *_sites(assessment)]
    if prevalence:
        sentences += _at_prevalence(cases, screening, prevalence)
    if assessment.against:
        sentences += _against(assessment.against)
    return sentences


def advise(assessment: Assessment) -> list[str]:
    cases, sentences = assessment.cases, []
    if other := assessment.better_negative:
        negatives = " ".join(f"--negative {shlex.quote(cases.names[label])}" for label in other.negative)
        moved, alike = (cases.names[label] for label in other.alike)
        sentences.append(
            f"{moved} is hard to tell from {alike}. With {negatives}, up to about {percent(other.coverage)} of samples "
            f"would get a finding. Choose that only if it is right to call {moved} "
            f"{'negative' if other.alike[0] in other.negative else 'positive'}."
        )
    if trained := assessment.trained:
        options = cases.bundle.card.options
        if not (cases.screening or options.labels_only):
            sentences.append(
                "This model gives labels, and no positive or negative findings, because it has no negative class. "
                "To screen people, give --negative LABEL for each class that needs no further test."
            )
        is_default = not (assessment.hold_out or options.hold_out)
        if is_default and (why := why_not_held_out(trained.cohort, trained.folds >= 0, options.seed)):
            sentences.append(why)
    return sentences


def _judged_on(assessment: Assessment) -> str:
    cases, figures = assessment.cases, assessment.figures
    unseen = " that fitting, tuning and the thresholds never saw" if assessment.is_held_out else ""
    classes = listed(
        f"{cases.count_subjects(cases.labels == at):,} {cases.names[at]}" for at in cases.present
    )
    return (
        f"Judged on {counted(figures.samples, 'sample')} from {counted(figures.subjects, 'subject')}{unseen} "
        f"({classes})."
    )


def _findings(cases: Cases, figures: ScreeningFigures) -> Iterator[str]:
    def side(answers: Answers, who: str, right: Finding, wrong: Finding, limit: str) -> Iterator[str]:
        shares = answers.shares
        if not (referred := shares["referred"]):
            return
        parts = [f"{percent(found.value)} are called {right}"] if (found := shares[right]) else []
        parts.append(f"{percent(referred.value)} are referred")
        if (invalid := shares["invalid"]) and invalid.value:
            parts.append(f"{percent(invalid.value)} are invalid")
        if mistaken := shares[wrong]:
            parts.append(f"{with_interval(mistaken)} are called {wrong}; the limit is {limit}")
        yield f"Of {counted(answers.samples, 'sample')} {who} disease, {listed(parts)}."

    if (promised := cases.screening) and cases.possible_findings:
        each = " for each class" * (len(cases.bundle.classes) - len(promised.negative) > 1)
        yield from side(
            figures.sick, "with", "positive", "negative", exact_percent(1 - promised.sensitivity) + each
        )
        yield from side(
            figures.well, "without", "negative", "positive", exact_percent(1 - promised.specificity)
        )
    if area := figures.auc:
        yield f"The area under the ROC curve is {area.value:.3f} (95% interval {area.low:.3f} to {area.high:.3f})."


def _labels(assessment: Assessment) -> Iterator[str]:
    cases, healthy = assessment.cases, assessment.cases.bundle.healthy
    if accuracy := assessment.label_accuracy:
        yield (
            f"Of {counted(int(cases.labelled.sum()), 'result')}{' with a class named' if cases.screening else ''}, "
            f"{with_interval(accuracy)} are right and {int((cases.labelled & ~cases.right).sum()):,} wrong. "
            f"The target is {exact_percent(assessment.figures.target_accuracy)}."
        )
    ill = cases.known & (cases.labels != cases.healthy)
    if not cases.screening and cases.healthy in cases.possible_labels and ill.any():
        cleared = int((cases.results[ill] == cases.healthy).sum())
        yield f"Of {counted(int(ill.sum()), 'sample')} that are not {healthy}, {cleared:,} got the result {healthy}."
    if accuracy := assessment.accuracy:
        yield f"The likeliest class is right for {with_interval(accuracy)} of valid samples."


def _sites(assessment: Assessment) -> Iterator[str]:
    if assessment.hold_out:
        yield f"Each “{assessment.hold_out}” was held out whole, so these figures estimate what a new one would see."
    elif assessment.trained:
        has_several = any(factor.name in (COHORT_COLUMN, "site") for factor in assessment.cases.factors)
        where = "the sites in this training data" if has_several else "one site"
        yield (
            f"These figures hold for {where} "
            "only: no whole site, device or batch was held out. Evaluate the model at a new site before it is "
            "used there."
        )
    for column, levels in assessment.sites.items():
        if len(levels) <= MAX_SITES_LISTED:
            yield from (f"Where “{column}” is {level.name}, {_site(level)}" for level in levels)
        else:
            worst = min(
                levels,
                key=lambda level: (
                    level.result_accuracy.high if level.result_accuracy else 1,
                    level.coverage,
                ),
            )
            yield f"The weakest of {len(levels)} values of “{column}” is {worst.name}, where {_site(worst)}"


def _site(level: Subgroup) -> str:
    said = f"{percent(level.coverage)} of the samples of {counted(level.subjects, 'subject')} get a result"
    return (
        f"{said}, and {with_interval(right)} of those are right."
        if (right := level.result_accuracy)
        else f"{said}."
    )


def _at_prevalence(cases: Cases, screening: ScreeningFigures | None, prevalence: float) -> Iterator[str]:
    for condition in screened_for(cases)[: 1 if cases.screening or cases.healthy is not None else 3]:
        values = condition.detect(cases, prevalence).predictive_values.items()
        if parts := [
            f"{with_interval(value)} of {side} results are right" for side, value in values if value
        ]:
            yield f"Where {exact_percent(prevalence)} of those tested are {condition.name}, {' and '.join(parts)}."
    if screening and cases.possible_findings and (counts := screening.per_thousand(prevalence)):
        sick, well = counts
        fates = [
            f"{people(sick[answer] + well[answer])} would be {verb} ({people(sick[answer])} with the disease)"
            for answer, verb in _FOLLOWED_UP.items()
            if screening.sick.shares[answer]
        ]
        if screening.sick.shares["negative"]:
            fates.append(f"{people(sick['negative'])} with the disease would be missed")
        yield f"Of 1,000 such people, {listed(fates)}."
        yield from worst_per_thousand(screening, prevalence)


def worst_per_thousand(screening: ScreeningFigures, prevalence: float) -> list[str]:
    """A small cohort with no errors would otherwise read as a promise of none."""
    errors = (
        (screening.well.shares["positive"], 1 - prevalence, "without the disease could be flagged"),
        (screening.sick.shares["negative"], prevalence, "with the disease could be missed"),
    )
    parts = [f"up to {people(1000 * part * share.high)} {fate}" for share, part, fate in errors if share]
    return [f"Within the 95% intervals, {listed(parts)}."] if parts else []


def _against(against: Against) -> Iterator[str]:
    yield (
        f"Model {against.model} answers {counted(against.changed, 'sample')} differently. This model against "
        "that one:"
    )
    yield from (f"{item.meaning}: {_difference(item, against.model)}" for item in against.figures.values())
    if against.too_few_acquisitions:
        yield (
            f"This is no fair comparison: {counted(against.too_few_acquisitions, 'sample')} had too few "
            "acquisitions for one of the models. Give --acquisitions, with the number that it was trained on."
        )
    if not against.same_question:
        yield "Their findings are not compared, since the two do not have the same positive and negative classes."


def _difference(item: Difference, other: str) -> str:
    who = "" if item.better is None else f" {'That' if item.better == other else 'This'} model is better."
    return (
        f"{percent(item.first)} against {percent(item.second)}, a difference in points of "
        f"{points(item.difference)}.{who}"
    )
