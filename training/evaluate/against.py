"""Two models on the same tests, with paired intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.analysis.decision import disease_log_odds
from models.records.identity import fold
from models.records.samples import Bools
from training.evaluate.cases import Cases
from training.evaluate.roc import auc, auc_difference
from training.evaluate.statistics import Estimate, paired_difference


@dataclass(frozen=True)
class Difference:
    meaning: str
    first: float
    second: float
    difference: Estimate  # the first less the second
    better: str | None  # the id of the model that is better beyond luck


@dataclass(frozen=True)
class Against:
    model: str  # the second one
    changed: int  # samples that the two answer differently
    same_question: bool  # their findings can be compared
    figures: dict[str, Difference]
    too_few_acquisitions: (
        int  # samples that only one of the two refuses for that; neither is then called better
    )


def compare_models(first: Cases, second: Cases) -> Against:
    figures: dict[str, Difference] = {}
    short = int((first.too_few_acquisitions != second.too_few_acquisitions).sum())

    def add(key: str, meaning: str, values: tuple[float, float], gap: Estimate, more_is_better: bool) -> None:
        winner = first if (gap.value > 0) == more_is_better else second
        figures[key] = Difference(
            meaning, *values, gap, None if short or gap.low <= 0 <= gap.high else winner.bundle.id
        )

    def add_share(
        key: str, meaning: str, hits: tuple[Bools, Bools], among: Bools, more_is_better: bool
    ) -> None:
        if among.any():
            one, other = (side[among] for side in hits)
            gap = paired_difference(one, other, first.groups[among])
            add(key, meaning, (float(one.mean()), float(other.mean())), gap, more_is_better)

    everyone, valid = np.ones(len(first), bool), first.valid & second.valid
    add_share("coverage", "Samples with a result", (first.answered, second.answered), everyone, True)
    add_share("wrong", "Samples with a wrong result", (first.wrong, second.wrong), everyone, False)
    add_share("invalid", "Invalid samples", (~first.valid, ~second.valid), everyone, False)
    add_share("accuracy", "Likeliest class right", (first.right, second.right), valid, True)
    changed = (first.valid != second.valid) | (first.answered != second.answered)
    if not (negative := _shared_question(first, second)):
        changed |= [
            (a.finding, a.label) != (b.finding, b.label)
            for a, b in zip(first.records, second.records, strict=True)
        ]
        return Against(second.bundle.id, int(changed.sum()), False, figures, short)
    one, other = (_Screened.of(cases, negative) for cases in (first, second))
    well = first.known & np.isin(first.labels, one.negative_classes)
    sick = first.known & ~well
    flagged, cleared = (one.positive, other.positive), (one.negative, other.negative)
    add_share("flagged", "With disease, called positive", flagged, sick, True)
    add_share("missed", "With disease, called negative", cleared, sick, False)
    add_share("cleared", "Without disease, called negative", cleared, well, True)
    add_share("false_alarms", "Without disease, called positive", flagged, well, False)
    among = valid & first.known
    scores = disease_log_odds(first.log_probabilities[among], one.negative_classes)
    others = disease_log_odds(second.log_probabilities[among], other.negative_classes)
    truth = sick[among], first.groups[among]
    if (gap := auc_difference(scores, others, *truth)) and (area := auc(scores, *truth)):
        add("auc", "Area under the ROC curve", (area.value, area.value - gap.value), gap, True)
    changed |= one.positive != other.positive
    return Against(second.bundle.id, int(changed.sum()), True, figures, short)


class _Screened(NamedTuple):
    """A model that gives labels only is taken to give the finding that its label implies."""

    negative_classes: list[int]
    positive: Bools
    negative: Bools

    @classmethod
    def of(cls, cases: Cases, names: set[str]) -> "_Screened":
        classes = [label for label, name in enumerate(cases.bundle.classes) if fold(name) in names]
        negative = cases.negative | np.isin(cases.results, classes)
        return cls(classes, cases.answered & ~negative, negative)


def _shared_question(*both: Cases) -> set[str] | None:
    """The negative classes, if the two models have the same classes and do not disagree on their sides."""
    classes = {frozenset(map(fold, cases.bundle.classes)) for cases in both}
    negatives = {frozenset(map(fold, cases.bundle.negative)) for cases in both if cases.screening}
    return set(*negatives) if len(classes) == len(negatives) == 1 else None
