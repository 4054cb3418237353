"""A labelled cohort, checked and ready to train on or evaluate."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.errors import InputError
from models.readers import read_entries
from models.readers.options import ReadOptions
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


def read_cohort(path: Path, reading: ReadOptions, *, for_training: bool = True) -> Cohort:
    entries = read_entries(path, reading)
    if not reading.rows_are_subjects and "subject" not in entries[0].columns:
        raise InputError(f"{path}: there is no subject column; see --rows-are-subjects", "no_subject")
    subjects = [entry.columns.get("subject") or entry.source for entry in entries]
    classes, labels = np.unique([entry.columns["label"] for entry in entries], return_inverse=True)
    fingerprints, simulated = [], False
    for entry in entries:
        sample = entry.load()
        arrays = [value.tobytes() for value in vars(sample).values() if isinstance(value, np.ndarray)]
        fingerprints.append(hashlib.sha256(arrays[-1]).hexdigest()[:32])
        simulated |= sample.simulated
    names = [name for name in entries[0].columns if name not in ("subject", "label")]
    metadata = {name: [entry.columns.get(name, "") for entry in entries] for name in names}
    groups = np.unique(subjects, return_inverse=True)[1]
    return Cohort(
        path,
        entries[0].assay,
        entries,
        subjects,
        tuple(classes.tolist()),
        labels,
        groups,
        fingerprints,
        metadata,
        simulated,
    )
