"""All that is known of how a model did on a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.analysis.manifest import Evaluation, Objection
from training.data.cohort import Cohort
from training.data.merge import COHORT_COLUMN
from training.evaluate import advice
from training.evaluate.against import Against, compare_models
from training.evaluate.cases import Cases
from training.evaluate.confounding import Confounding, check_confounding
from training.evaluate.overlap import Overlap, has_no_subjects
from training.evaluate.screening import ScreeningFigures, screening_figures
from training.evaluate.statistics import Estimate
from training.evaluate.subgroups import MAX_SITES, Subgroup, subgroups
from training.fit.thresholds import guess_evenly
from training.fit.train import Trained
from training.metrics.confidence import beats_chance
from training.metrics.headline import headline_figures


@dataclass(frozen=True, eq=False)
class Assessment:
    whole_cohort: Cases
    overlap: Overlap  # by test of the whole cohort
    cases: Cases  # the tests that the figures are made from
    figures: Evaluation
    trained: Trained | None  # the run, if this is a training cohort under cross-validation
    earlier: Sequence[Objection] = ()  # from its training, and from evaluations on other cohorts
    against: Against | None = None

    @classmethod
    def of_training(cls, cohort: Cohort, trained: Trained) -> "Assessment":
        cases = Cases.held_out(cohort, trained)
        return cls(cases, Overlap.none(len(cases)), cases, cases.bundle.evaluation, trained)

    @classmethod
    def of_new_cohort(
        cls, whole: Cases, overlap: Overlap, earlier: Sequence[Objection] = (), other: Cases | None = None
    ) -> "Assessment":
        """Subjects that training saw are left out, unless nobody else is there. `other` is a second model's."""
        keep = overlap.seen if overlap.seen.all() else ~overlap.seen
        cases = whole.take(keep)
        # The target, and the classes that the model answers, still stand.
        figures = replace(
            cases.bundle.evaluation, subjects=len(set(cases.subjects)), beats_chance=_beats_chance(cases)
        )
        figures = headline_figures(figures, cases.records, cases.bundle.classes, cases.labels, cases.groups)
        return cls(
            whole,
            overlap,
            cases,
            figures,
            None,
            earlier,
            compare_models(cases, other.take(keep)) if other else None,
        )

    @cached_property
    def accuracy(self) -> Estimate | None:
        """Of the likeliest class of every valid test."""
        return self.cases.share(self.cases.right, self.cases.valid)

    @cached_property
    def label_accuracy(self) -> Estimate | None:
        return self.cases.share(self.cases.right, self.cases.labelled)

    @cached_property
    def confounding(self) -> Confounding | None:
        return check_confounding(self.cases)

    @cached_property
    def screening(self) -> ScreeningFigures | None:
        return screening_figures(self.cases)

    @cached_property
    def sites(self) -> dict[str, list[Subgroup]]:
        """By each cohort and each held-out value. For a new cohort, by the column that training held out."""
        wanted = (COHORT_COLUMN, self.cases.bundle.evaluation.hold_out)
        columns = [
            column for column in self.cases.columns if column.name in wanted and len(column.values) > 1
        ]
        return {column.name: subgroups(self.cases, column, MAX_SITES) for column in columns}

    @cached_property
    def better_negative(self) -> advice.OtherQuestion | None:
        return advice.better_negative(self.cases) if self.trained and self.figures.beats_chance else None

    @cached_property
    def pooling_gains(self) -> list[advice.Pooled]:
        can_pool = self.cases.bundle.capture.acquisitions and self.figures.beats_chance
        return advice.pooling_gains(self.cases) if can_pool else []

    @property
    def hold_out(self) -> str | None:
        """The column whose values were held out whole to make these figures."""
        return self.figures.hold_out if self.trained else None

    @property
    def can_answer(self) -> bool:
        screening = self.cases.screening
        return bool(screening.findings if screening else self.figures.answered_classes)

    @property
    def has_declined(self) -> bool:
        """Whether accuracy is under that of training, beyond luck."""
        now, then = self.figures.accuracy_interval, self.cases.bundle.evaluation.accuracy_interval
        return bool(now and then and now[1] < then[0])

    @property
    def is_held_out(self) -> bool:
        """Whether the model is known never to have seen the subjects of the figures."""
        overlap = self.overlap
        return overlap.has_codes and not (
            overlap.unchecked or overlap.seen.all() or has_no_subjects(self.cases.cohort)
        )


def _beats_chance(cases: Cases) -> bool | None:
    """At telling apart those of its classes that the cohort has; None if that is fewer than two."""
    cases = cases.take(cases.valid & cases.known)
    present, labels = np.unique(cases.labels, return_inverse=True)
    if len(present) < 2:
        return None
    bundle = cases.bundle
    sizes = [bundle.card.subjects_by_class[bundle.classes[label]] for label in present]
    trained_on = np.repeat(np.arange(len(present)), sizes)
    guesses = guess_evenly(
        cases.log_probabilities[:, present],
        trained_on,
        np.arange(len(trained_on)),
        "full" if any(bundle.policy.offsets) else "none",  # only offsets carry the training cohort's shares
    )
    return beats_chance(labels, guesses, cases.groups, out_of_fold=False)
