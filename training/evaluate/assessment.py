"""All that is known of how a model did on a cohort."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.analysis.manifest import Evaluation
from training.data.cohort import Cohort
from training.evaluate.cases import Cases
from training.evaluate.confounding import Confounding, check_confounding
from training.evaluate.overlap import Overlap
from training.evaluate.statistics import Estimate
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

    @classmethod
    def of_training(cls, cohort: Cohort, trained: Trained) -> "Assessment":
        cases = Cases.held_out(cohort, trained)
        return cls(cases, Overlap.none(len(cases)), cases, cases.bundle.evaluation, trained)

    @classmethod
    def of_new_cohort(cls, whole: Cases, overlap: Overlap) -> "Assessment":
        """Subjects that training saw are left out, unless nobody else is there."""
        cases = whole if overlap.seen.all() else whole.take(~overlap.seen)
        # The target, and the classes that the model answers, still stand.
        figures = replace(
            cases.bundle.evaluation, subjects=len(set(cases.subjects)), beats_chance=_beats_chance(cases)
        )
        figures = headline_figures(figures, cases.records, cases.bundle.classes, cases.labels, cases.groups)
        return cls(whole, overlap, cases, figures, None)

    @cached_property
    def accuracy(self) -> Estimate | None:
        """Of the likeliest class of every valid test."""
        return self.cases.share(self.cases.right, self.cases.valid)

    @cached_property
    def result_accuracy(self) -> Estimate | None:
        return self.cases.share(self.cases.right, self.cases.answered)

    @cached_property
    def confounding(self) -> Confounding | None:
        return check_confounding(self.cases)

    @property
    def is_held_out(self) -> bool:
        """Whether the model is known never to have seen the subjects of the figures."""
        return not (self.overlap.unchecked or self.overlap.seen.all())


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
