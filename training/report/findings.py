"""The sections on screening: who is flagged, cleared, missed and referred."""

import math
from collections.abc import Iterator

import numpy as np

from models.records.samples import Bools
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.conditions import Condition, all_conditions
from training.evaluate.roc import auc, roc_curve
from training.evaluate.screening import Answers, answer_masks
from training.evaluate.statistics import Estimate
from training.evaluate.summary import worst_per_thousand
from training.evaluate.wording import counted, exact_percent, listed, only_first, people, percent
from training.report.blocks import Block, Cell, Flow, FlowBox, Key, Plot, Table
from training.report.plotting import GREY, VERMILION, colour, new_axes, panel, percent_axes

MAX_CURVES = 7
_CURVE_POINTS = 400
_TITLES = ["Positive", "Referred", "Negative", "Invalid"]


def flow(assessment: Assessment) -> Iterator[Block]:
    """As the STARD guideline asks: every sample, from the cohort to its answer and its true label."""
    whole, cases = assessment.whole_cohort, assessment.cases

    def size(part: Cases, among: Bools) -> str:
        return f"{counted(int(among.sum()), 'sample')}, {counted(part.count_subjects(among), 'subject')}"

    steps = [FlowBox("In the cohort", [size(whole, np.ones(len(whole), bool))])]
    if len(cases) < len(whole):
        left_out = f"Left out, since training saw them: {size(whole, assessment.overlap.seen)}"
        steps.append(FlowBox("Analysed", [size(cases, np.ones(len(cases), bool)), left_out]))
    if cases.screening:
        answers = dict(zip(_TITLES, answer_masks(cases).values(), strict=True))
        truths = {
            "with disease": cases.sick,
            "without disease": cases.well,
            "with another label": ~cases.known,
        }
    else:
        answers = {"Result": cases.answered, "Referred": cases.referred, "Invalid": ~cases.valid}
        truths = {f"truly {cases.names[at]}": cases.labels == at for at in cases.present[:MAX_CURVES]}
        truths["of other classes"] = ~np.isin(cases.labels, cases.present[:MAX_CURVES])
    branches = [
        FlowBox(
            f"{title}: {got.sum():,}",
            [f"{(got & has).sum():,} {name}" for name, has in truths.items() if has.any()],
        )
        for title, got in answers.items()
    ]
    yield Flow("Flow of samples (STARD)", steps, branches)


def findings(assessment: Assessment, prevalence: float) -> Iterator[Block]:
    cases, figures = assessment.cases, assessment.screening
    if not (figures and (promised := cases.screening)):
        yield (
            "This model names classes and gives no findings. To screen, train with --negative for each class "
            "that is well."
        )
        return

    def row(name: str, answers: Answers) -> list[Cell]:
        return [name, answers.subjects, answers.samples, *answers.shares.values()]

    sides = {"With disease": figures.sick, "Without disease": figures.well}
    classes = {name: answers for name, answers in figures.by_class.items() if len(figures.by_class) > 2}
    yield Table(
        "What each kind of subject is told",
        ["Truly", "Subjects", "Samples", *_TITLES],
        [row(name, answers) for name, answers in (*sides.items(), *classes.items()) if answers.samples],
        f"Shares of all the row's samples. The classes without disease are {listed(cases.bundle.negative)}. The "
        f"promise is that at most {exact_percent(1 - promised.sensitivity)} of each other class are called "
        f"negative, and at most {exact_percent(1 - promised.specificity)} of those without disease positive. It "
        "holds on average over cohorts. A dash marks a finding that the model cannot give.",
    )
    if not cases.possible_findings or not (counts := figures.per_thousand(prevalence)):
        return
    yield Table(
        f"Of 1,000 people tested, if {exact_percent(prevalence)} have the disease",
        ["Truly", "People", "Flagged (positive)", "Referred", "Sent home (negative)", "Invalid"],
        [
            [name, people(sum(side.values())), *map(people, side.values())]
            for name, side in zip(sides, counts, strict=True)
        ],
        "Those with disease who are sent home are missed. Everyone who is flagged or referred needs a person's time. "
        "The prevalence is an assumption, which --prevalence sets, and the mix of diseases is this cohort's. "
        + "".join(worst_per_thousand(figures, prevalence)),
    )
    yield Table(
        "Likelihood ratios",
        ["Answer", "Ratio", "95% interval"],
        [
            [answer.capitalize(), _ratio(found.value), f"{_ratio(found.low)} to {_ratio(found.high)}"]
            for answer, found in figures.likelihood_ratios().items()
            if found
        ],
        "How many times likelier the answer is with the disease than without. Multiply a person's odds of disease by "
        "it. It does not depend on the prevalence. ∞ means that nobody here without disease got that answer.",
    )


def roc(cases: Cases) -> Iterator[Block]:
    known = cases.take(cases.valid & cases.known)
    conditions = [item for item in all_conditions(cases) if 0 < item.has(known).sum() < len(known)]
    conditions = conditions[: 1 if len(cases.bundle.classes) == 2 else None]  # the other is its mirror image
    if not conditions:
        return
    axes, keys = new_axes(3.2), []
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    for at, condition in enumerate(conditions[:MAX_CURVES]):
        false, true = roc_curve(condition.log_odds(known), condition.has(known))
        some = np.unique(np.linspace(0, len(false) - 1, _CURVE_POINTS).astype(int))
        axes.plot(false[some], true[some], color=colour(at), linewidth=1 if at else 2, zorder=2 if at else 3)
        keys.append(Key("━", colour(at), condition.name))
    if known.sick.any() and known.well.any():
        for finding, flagged, shape, symbol, meaning in (
            ("positive", known.positive, "D", "◆", "Called positive"),
            ("negative", ~known.negative, "s", "■", "Called positive or referred"),
        ):
            if finding in cases.possible_findings:
                axes.plot(
                    flagged[known.well].mean(),
                    flagged[known.sick].mean(),
                    shape,
                    color=VERMILION,
                    mec="white",
                    zorder=4,
                )
                keys.append(Key(symbol, VERMILION, meaning))
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    percent_axes(axes, "xy")
    note = (
        "Each condition against the rest, at every threshold, among valid samples. The diagonal is guessing."
    )
    yield Plot(
        "ROC curves", [panel(axes, "")], keys, note + only_first(MAX_CURVES, len(conditions), "conditions")
    )
    yield Table(
        "Area under the curve (AUC)",
        ["Condition", "AUC", "95% interval"],
        [[item.name, *_area(_auc(known, item))] for item in conditions],
        "The chance that a sample with the condition scores higher than one without. 0.5 is guessing.",
    )


def acquisitions(assessment: Assessment) -> Iterator[Block]:
    if gains := assessment.pooling_gains:
        yield Table(
            "What more acquisitions in a test would gain",
            ["Acquisitions", "Tests", "Likeliest class right", "AUC", "With a finding, about"],
            [
                [
                    str(item.acquisitions),
                    item.tests,
                    item.accuracy,
                    _area(item.auc)[0],
                    None if item.coverage is None else percent(item.coverage),
                ]
                for item in gains
            ],
            "This model's scores are averaged within each subject, and every row has the same subjects. The gain "
            "holds only if a test's acquisitions differ as this cohort's do, such as by the spot on the chip. "
            "The last column fits its thresholds to these same scores, so compare its rows with each other. "
            "train --acquisitions N validates one, but "
            "can score lower, since it drops the spectra that are left over.",
        )


def _auc(cases: Cases, condition: Condition) -> Estimate | None:
    return auc(condition.log_odds(cases), condition.has(cases), cases.groups)


def _area(area: Estimate | None) -> list[Cell]:
    return [f"{area.value:.3f}", f"{area.low:.3f} to {area.high:.3f}"] if area else [None, None]


def _ratio(value: float) -> str:
    return "∞" if math.isinf(value) else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
