"""Two models on the same tests, with paired intervals."""

from dataclasses import dataclass

import numpy as np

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
    same_question: bool  # both give findings, and have the same classes on each side
    figures: dict[str, Difference]


def compare_models(first: Cases, second: Cases) -> Against:
    figures: dict[str, Difference] = {}

    def add(key: str, meaning: str, values: tuple[float, float], gap: Estimate, more_is_better: bool) -> None:
        winner = first if (gap.value > 0) == more_is_better else second
        figures[key] = Difference(
            meaning, *values, gap, None if gap.low <= 0 <= gap.high else winner.bundle.id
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
    sick, well = first.sick, first.well
    same_sides = np.array_equal(sick, second.sick) and np.array_equal(well, second.well)
    if first.screening and second.screening and same_sides:
        positive, negative = (first.positive, second.positive), (first.negative, second.negative)
        add_share("flagged", "With disease, called positive", positive, sick, True)
        add_share("missed", "With disease, called negative", negative, sick, False)
        add_share("cleared", "Without disease, called negative", negative, well, True)
        add_share("false_alarms", "Without disease, called positive", positive, well, False)
        among = valid & first.known
        one = first.screening.log_odds(first.log_probabilities[among])
        other = second.screening.log_odds(second.log_probabilities[among])
        truth = sick[among], first.groups[among]
        if (gap := auc_difference(one, other, *truth)) and (area := auc(one, *truth)):
            add("auc", "Area under the ROC curve", (area.value, area.value - gap.value), gap, True)
    changed = sum(
        (a.outcome, a.finding, a.label) != (b.outcome, b.finding, b.label)
        for a, b in zip(first.records, second.records, strict=True)
    )
    return Against(second.bundle.id, changed, "missed" in figures or "cleared" in figures, figures)
