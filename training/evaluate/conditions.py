"""The yes-or-no questions that a model answers: disease or not, and each class against the rest."""

from dataclasses import dataclass, replace

import numpy as np

from models.analysis.decision import disease_log_odds
from models.records.samples import Bools, Floats
from training.evaluate.cases import Cases
from training.evaluate.statistics import Detection, detection
from training.evaluate.wording import listed

USUAL_PREVALENCE = 0.05


@dataclass(frozen=True)
class Condition:
    """A label that the model does not know may or may not mean healthy, so its tests take no part."""

    name: str
    labels: tuple[int, ...]

    def has(self, cases: Cases) -> Bools:
        return np.isin(cases.labels, self.labels)

    def log_odds(self, cases: Cases) -> Floats:
        """Every test must be valid."""
        return -disease_log_odds(cases.log_probabilities, self.labels)

    def detect(self, cases: Cases, prevalence: float, among: Bools | bool = True) -> Detection:
        """By what the device would give. It has no sensitivity or specificity if it can only ever say one thing."""
        yes, no = np.isin(cases.results, self.labels), cases.labelled & ~np.isin(cases.results, self.labels)
        sides = {label in self.labels for label in cases.possible_labels}
        for finding, members in cases.finding_classes.items():
            inside = {label in self.labels for label in members}
            if len(inside) == 1 and finding in cases.possible_findings:  # the finding alone settles it
                got = cases.positive if finding == "positive" else cases.negative
                yes, no = (yes | got, no) if True in inside else (yes, no | got)
                sides |= inside
        found = self._detection(cases, yes, no, prevalence, among)
        return found if len(sides) == 2 else replace(found, sensitivity=None, specificity=None)

    def detect_unreferred(self, cases: Cases, prevalence: float) -> Detection:
        """If every valid sample were given its likeliest class."""
        yes = np.isin(cases.guesses, self.labels)
        return self._detection(cases, yes, cases.valid & ~yes, prevalence, True)

    def _detection(
        self, cases: Cases, yes: Bools, no: Bools, prevalence: float, among: Bools | bool
    ) -> Detection:
        known = cases.known & among
        return detection(self.has(cases)[known], yes[known], no[known], cases.groups[known], prevalence)


def each_class(cases: Cases) -> list[Condition]:
    return [Condition(name, (label,)) for label, name in enumerate(cases.bundle.classes)]


def screened_for(cases: Cases) -> list[Condition]:
    """The conditions that have a prevalence; the widest is first."""
    well = cases.bundle.negative or tuple(filter(None, [cases.bundle.healthy]))
    diseases = [condition for condition in each_class(cases) if condition.name not in well]
    if not well or len(diseases) == 1:
        return diseases
    labels = tuple(condition.labels[0] for condition in diseases)
    return [Condition(f"any class but {listed(well, 'or')}", labels), *diseases]


def all_conditions(cases: Cases) -> list[Condition]:
    return list(dict.fromkeys([*screened_for(cases)[:1], *each_class(cases)]))
