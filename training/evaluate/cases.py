"""Tests whose true labels are known, with what the device's path made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from models.analysis.bundle import Bundle
from models.analysis.decision import Screening
from models.analysis.model import Model
from models.assays.recipe import Features
from models.errors import InputError
from models.records.codes import Rejection
from models.records.identity import fold
from models.records.record import Finding, Record
from models.records.samples import Bools, Floats, Ints
from training.data.cohort import Cohort
from training.data.extraction import extract_cohort
from training.data.folds import subject_folds
from training.evaluate.factors import Factor, read_factors
from training.evaluate.overlap import has_no_subjects
from training.evaluate.statistics import Estimate, share
from training.fit.train import Trained

Item = TypeVar("Item")
NONE = -1  # in place of a class
MAX_UNKNOWN_LABELS = 50
_ARRAYS = ("places", "labels", "log_probabilities", "folds")


@dataclass(frozen=True, eq=False)
class Cases:
    """Every sequence has one item for each test."""

    bundle: Bundle
    cohort: Cohort
    places: Ints  # in the cohort
    names: tuple[str, ...]  # the model's classes, then any labels that it does not know
    labels: Ints  # indices into `names`
    extracted: Sequence[Features | Rejection]
    records: Sequence[Record]
    log_probabilities: Floats
    folds: Ints
    is_cross_validated: bool = False

    @classmethod
    def held_out(cls, cohort: Cohort, trained: Trained) -> "Cases":
        tests = (cohort, np.arange(len(cohort.entries)), cohort.classes, cohort.labels, trained.extracted)
        return cls(
            trained.model.bundle, *tests, trained.held_out, trained.log_probabilities, trained.folds, True
        )

    @classmethod
    def analyzed(cls, cohort: Cohort, model: Model) -> "Cases":
        """A new cohort, as a device with this model would see it. Raises InputError if the two do not fit."""
        bundle = model.bundle
        if cohort.assay != bundle.assay:
            raise InputError(
                f"{cohort.path}: it holds {cohort.assay} samples, but the model is for the {bundle.assay} assay",
                "wrong_kind",
            )
        names, labels = _match_labels(cohort, bundle.classes)
        extracted = extract_cohort(cohort, bundle.recipe)
        records = model.decide(extracted, [cohort.simulated] * len(extracted))
        log_probabilities = np.full((len(records), len(bundle.classes)), np.nan)
        scored = {
            at: item
            for at, item in enumerate(extracted)
            if isinstance(item, Features) and records[at].probabilities
        }
        if scored:  # a record's probabilities may have underflowed to 0
            belief = bundle.policy.believe(model.scores(list(scored.values())))
            log_probabilities[list(scored)] = belief.log_probabilities
        folds = subject_folds(labels, cohort.groups, seed=0)
        places = np.arange(len(records))
        return cls(bundle, cohort, places, names, labels, extracted, records, log_probabilities, folds)

    def take(self, keep: Bools) -> "Cases":
        kept = np.flatnonzero(keep)
        arrays = {name: getattr(self, name)[kept] for name in _ARRAYS}
        extracted, records = _pick(self.extracted, kept), _pick(self.records, kept)
        return replace(self, extracted=extracted, records=records, **arrays)

    @cached_property
    def only_valid(self) -> "Cases":
        return self.take(self.valid)

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def subjects(self) -> list[str]:
        codes = _pick(self.cohort.subjects, self.places)
        return list(map(self._within_cohort, codes)) if has_no_subjects(self.cohort) else codes

    @cached_property
    def groups(self) -> Ints:
        return self.cohort.groups[self.places]

    @cached_property
    def metadata(self) -> Mapping[str, Sequence[str]]:
        return {name: _pick(cells, self.places) for name, cells in self.cohort.metadata.items()}

    @cached_property
    def columns(self) -> list[Factor]:
        return read_factors(self.metadata, self.groups)

    @cached_property
    def factors(self) -> list[Factor]:
        """The metadata columns that could tell subjects apart."""
        return [factor for factor in self.columns if factor.kind not in ("identifier", "constant")]

    @cached_property
    def valid(self) -> Bools:
        return np.array([record.outcome != "invalid" for record in self.records], bool)

    @cached_property
    def answered(self) -> Bools:
        return np.array([record.outcome == "result" for record in self.records], bool)

    @cached_property
    def guesses(self) -> Ints:
        """The likeliest class, whether or not it was given as a result; NONE for an invalid test."""
        return np.where(self.valid, self.log_probabilities.argmax(axis=1), NONE)

    @cached_property
    def labelled(self) -> Bools:
        """Got a result that names a class."""
        return np.array([record.label is not None for record in self.records], bool)

    @cached_property
    def results(self) -> Ints:
        """The class that was named, or NONE."""
        return np.where(self.labelled, self.guesses, NONE)

    @cached_property
    def positive(self) -> Bools:
        return np.array([record.finding == "positive" for record in self.records], bool)

    @cached_property
    def negative(self) -> Bools:
        return np.array([record.finding == "negative" for record in self.records], bool)

    @cached_property
    def sick(self) -> Bools:
        """Is truly of a positive class."""
        return np.isin(self.labels, self.finding_classes.get("positive", ()))

    @cached_property
    def well(self) -> Bools:
        return np.isin(self.labels, self.finding_classes.get("negative", ()))

    @cached_property
    def judged(self) -> Bools:
        """Got a result that is either right or wrong. A mere finding is neither, for a label that the model lacks."""
        return self.labelled | (self.answered & self.known)

    @cached_property
    def right(self) -> Bools:
        return np.asarray(self.guesses == self.labels)

    @cached_property
    def wrong(self) -> Bools:
        """Got a wrong label or a wrong finding."""
        return (self.labelled & ~self.right) | (self.positive & self.well) | (self.negative & self.sick)

    @cached_property
    def referred(self) -> Bools:
        return self.valid & ~self.answered

    @cached_property
    def known(self) -> Bools:
        """Whether the true label is one of the model's classes."""
        return self.labels < len(self.bundle.classes)

    @cached_property
    def present(self) -> list[int]:
        return [int(label) for label in np.unique(self.labels)]

    @property
    def screening(self) -> Screening | None:
        return self.bundle.policy.screening

    @cached_property
    def finding_classes(self) -> dict[Finding, list[int]]:
        classes: dict[Finding, list[int]] = {}
        if screening := self.screening:
            for label in range(len(self.bundle.classes)):
                classes.setdefault(screening.finding_of(label), []).append(label)
        return classes

    @cached_property
    def possible_findings(self) -> set[Finding]:
        """Those that the models behind these tests could give. In training, those are the folds' and not the bundle."""
        given = {record.finding for record in self.records if record.finding}
        if not self.screening or self.is_cross_validated:
            return given
        return given | set(self.screening.findings)

    @cached_property
    def possible_labels(self) -> set[int]:
        given = set(self.results[self.labelled].tolist())
        named = () if self.is_cross_validated else self.bundle.evaluation.answered_classes
        return given | {self.names.index(name) for name in named}

    @property
    def healthy(self) -> int | None:
        return None if self.bundle.healthy is None else self.names.index(self.bundle.healthy)

    @property
    def simulated(self) -> bool:
        return self.bundle.simulated or self.cohort.simulated

    def share(self, hits: Bools, among: Bools | None = None) -> Estimate | None:
        return share(hits, np.ones(len(self), bool) if among is None else among, self.groups)

    @cached_property
    def too_few_acquisitions(self) -> Bools:
        """For this model. Another check may have made the test invalid first."""
        needed = self.bundle.policy.min_acquisitions
        return np.array(
            [isinstance(item, Features) and len(item.rows) < needed for item in self.extracted], bool
        )

    def count_subjects(self, among: Bools) -> int:
        return len(np.unique(self._subject_numbers[among]))

    @cached_property
    def _subject_numbers(self) -> Ints:
        return np.unique(self.subjects, return_inverse=True)[1]

    def features(self, at: int) -> Features:
        """Of a valid test."""
        item = self.extracted[at]
        assert isinstance(item, Features)
        return item

    @cached_property
    def mean_rows(self) -> Floats:
        """(tests, width), with each test's acquisitions averaged. Every test must be valid."""
        return np.array([self.features(at).rows.mean(axis=0) for at in range(len(self))])

    def source(self, at: int) -> str:
        return self._within_cohort(self.cohort.entries[self.places[at]].source)

    def _within_cohort(self, place: str) -> str:
        """A row or file, without the folders that lead to the cohort."""
        return place.removeprefix(str(self.cohort.path)).lstrip(" /\\") or self.cohort.path.name


def _pick(items: Sequence[Item], places: Ints) -> list[Item]:
    return [items[at] for at in places.tolist()]


def _match_labels(cohort: Cohort, classes: tuple[str, ...]) -> tuple[tuple[str, ...], Ints]:
    names = {fold(name): name for name in classes}
    if not any(fold(name) in names for name in cohort.classes):
        raise InputError(
            f"{cohort.path}: none of its labels ({', '.join(cohort.classes[:12])}) is one of the model's classes "
            f"({', '.join(classes)})",
            "bad_cohort",
        )
    for name in cohort.classes:
        names.setdefault(fold(name), name)
    if len(names) - len(classes) > MAX_UNKNOWN_LABELS:
        raise InputError(
            f"{cohort.path}: {len(names) - len(classes)} of its labels are none of the model's classes "
            f"({', '.join(classes)}); give other diagnoses at most {MAX_UNKNOWN_LABELS} labels between them",
            "bad_cohort",
        )
    index = {key: at for at, key in enumerate(names)}
    return tuple(names.values()), np.array([index[fold(name)] for name in cohort.classes])[cohort.labels]
