"""The yes-or-no questions that a model answers: any class but healthy, and each class against the rest."""

from dataclasses import dataclass

import numpy as np

from models.records.samples import Ints
from training.evaluate.cases import NONE, Cases
from training.evaluate.statistics import Detection, detection

USUAL_PREVALENCE = 0.05


@dataclass(frozen=True)
class Condition:
    name: str
    labels: tuple[int, ...]

    def detect(self, cases: Cases, calls: Ints, prevalence: float) -> Detection:
        """`calls` is `cases.results` or `cases.guesses`.

        A label that the model does not know may or may not mean healthy, so its tests take no part.
        """
        known = cases.known
        positive = np.isin(calls[known], self.labels)
        negative = ~positive & (calls[known] != NONE)
        has = np.isin(cases.labels[known], self.labels)
        return detection(has, positive, negative, cases.groups[known], prevalence)


def each_class(cases: Cases) -> list[Condition]:
    return [Condition(name, (label,)) for label, name in enumerate(cases.bundle.classes)]


def screened_for(cases: Cases) -> list[Condition]:
    """The conditions that have a prevalence; the widest is first."""
    diseases = [condition for condition in each_class(cases) if condition.labels != (cases.healthy,)]
    if cases.healthy is None or len(diseases) == 1:
        return diseases
    labels = tuple(condition.labels[0] for condition in diseases)
    return [Condition(f"any class but {cases.bundle.healthy}", labels), *diseases]
