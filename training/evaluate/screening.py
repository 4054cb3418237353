"""How the findings fall among those with and without the disease. Referrals and invalid samples stay in view."""

from dataclasses import dataclass
from typing import Literal

from models.records.samples import Bools
from training.evaluate.cases import Cases
from training.evaluate.roc import auc
from training.evaluate.statistics import Estimate, ratio

Answer = Literal["positive", "referred", "negative", "invalid"]


@dataclass(frozen=True)
class Answers:
    """What some tests got, as shares of them all. A finding that the model cannot give is None, and not 0."""

    samples: int
    subjects: int
    shares: dict[Answer, Estimate | None]


@dataclass(frozen=True)
class ScreeningFigures:
    sick: Answers
    well: Answers
    by_class: dict[str, Answers]
    auc: Estimate | None

    def likelihood_ratios(self) -> dict[Answer, Estimate | None]:
        """How many times likelier each answer is with the disease than without."""
        pairs = ((answer, sick, self.well.shares[answer]) for answer, sick in self.sick.shares.items())
        return {
            answer: sick and well and ratio(sick, well) for answer, sick, well in pairs if answer != "invalid"
        }

    def per_thousand(self, prevalence: float) -> tuple[dict[Answer, float], dict[Answer, float]] | None:
        """Of 1,000 people tested once: those with the disease, and those without."""
        if not (self.sick.samples and self.well.samples):
            return None
        sick, well = (
            {answer: 1000 * part * (share.value if share else 0) for answer, share in side.shares.items()}
            for side, part in ((self.sick, prevalence), (self.well, 1 - prevalence))
        )
        return sick, well


def answer_masks(cases: Cases) -> dict[Answer, Bools]:
    return {
        "positive": cases.positive,
        "referred": cases.referred,
        "negative": cases.negative,
        "invalid": ~cases.valid,
    }


def count_answers(cases: Cases, among: Bools) -> Answers:
    possible = ("referred", "invalid", *cases.possible_findings)
    shares = {
        name: cases.share(got, among) if name in possible else None
        for name, got in answer_masks(cases).items()
    }
    return Answers(int(among.sum()), cases.count_subjects(among), shares)


def screening_figures(cases: Cases) -> ScreeningFigures | None:
    """None for a model that gives labels only."""
    if not (screening := cases.screening):
        return None
    by_class = {cases.names[label]: count_answers(cases, cases.labels == label) for label in cases.present}
    scored = cases.valid & cases.known
    area = auc(screening.log_odds(cases.log_probabilities[scored]), cases.sick[scored], cases.groups[scored])
    return ScreeningFigures(
        count_answers(cases, cases.sick), count_answers(cases, cases.well), by_class, area
    )
