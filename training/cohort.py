"""A labelled cohort, checked and ready to train on or evaluate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from models.samples import Assay, Entry, Ints


@dataclass(frozen=True, eq=False)
class Cohort:
    """Every sequence has one item for each test."""

    path: Path
    assay: Assay
    entries: Sequence[Entry]
    subjects: Sequence[str]
    classes: tuple[str, ...]  # sorted
    labels: Ints  # indices into `classes`
    groups: Ints  # subjects, numbered; those who share a duplicate sample share a number
    fingerprints: Sequence[str]  # of each test's measured values, whatever file or row holds them
    metadata: Mapping[str, Sequence[str]]  # the other columns
    simulated: bool  # any test is
    notes: Sequence[str] = ()  # what the user should be told: merged label spellings, duplicates, assumptions
