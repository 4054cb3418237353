"""Several cohorts as one, in which each counts as a site."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from models.errors import InputError
from models.records.identity import code_key, respell
from models.records.samples import Ints
from training.data.cohort import Cohort

COHORT_COLUMN = "cohort"


def merge_cohorts(cohorts: Sequence[Cohort]) -> Cohort:
    """With a column that names each test's cohort. Raises InputError if they do not fit together."""
    first, *others = cohorts
    if not others:
        return first
    for at, other in enumerate(others, 1):
        if type(other.entries[0].load()) is not type(first.entries[0].load()):
            raise InputError(f"{first.path} and {other.path} hold different kinds of sample", "wrong_kind")
        for earlier in cohorts[:at]:
            if sorted(earlier.fingerprints) == sorted(other.fingerprints):
                raise InputError(f"{earlier.path} and {other.path} hold the same samples; give only one")
    written = respell([cohort.classes[label] for cohort in cohorts for label in cohort.labels])
    classes = tuple(sorted(set(written)))
    subjects = respell([code for cohort in cohorts for code in cohort.subjects], code_key)
    parts = [part for cohort in cohorts for part in cohort.parts or [()] * len(cohort.entries)]
    names = [name for name, cohort in zip(_names(cohorts), cohorts, strict=True) for _ in cohort.entries]
    metadata = {
        column: [
            cell for cohort in cohorts for cell in cohort.metadata.get(column, [""] * len(cohort.entries))
        ]
        for column in dict.fromkeys(chain.from_iterable(cohort.metadata for cohort in cohorts))
    }
    if COHORT_COLUMN in metadata:
        metadata[f"own {COHORT_COLUMN}"] = metadata.pop(COHORT_COLUMN)
    notes = [f"{cohort.path}: {note}" for cohort in cohorts for note in cohort.notes]
    if shared := sum(len(set(cohort.subjects)) for cohort in cohorts) - len(set(subjects)):
        notes.append(f"Subject codes in more than one cohort, each taken as one subject: {shared:,}.")
    for label in classes:
        if len(where := {name for name, own in zip(names, written, strict=True) if own == label}) == 1:
            notes.append(f"The label {label!r} is only in {where.pop()}.")
    return replace(
        first,
        entries=[entry for cohort in cohorts for entry in cohort.entries],
        subjects=subjects,
        classes=classes,
        labels=np.array([classes.index(label) for label in written]),
        groups=_groups(subjects, parts),
        fingerprints=[mark for cohort in cohorts for mark in cohort.fingerprints],
        metadata=metadata | {COHORT_COLUMN: names},
        simulated=any(cohort.simulated for cohort in cohorts),
        merged=True,
        notes=notes,
        parts=parts,
        files=[file for cohort in cohorts for file in cohort.files],
    )


def _names(cohorts: Sequence[Cohort]) -> list[str]:
    """As much of the end of each path as tells them apart."""
    paths = [cohort.path.resolve().parts for cohort in cohorts]
    for length in range(1, max(map(len, paths))):
        if len(set(names := [str(Path(*path[-length:])) for path in paths])) == len(paths):
            return names
    return [f"cohort {number}" for number in range(1, len(paths) + 1)]


def _groups(subjects: Sequence[str], parts: Sequence[Sequence[bytes]]) -> Ints:
    """Tests are in one group if they share a subject code or a sample, in any cohort."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    first_with: dict[str | bytes, int] = {}
    links = [
        (at, first_with.setdefault(key, at))
        for at, subject in enumerate(subjects)
        for key in chain[str | bytes]([subject], parts[at])
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), (len(subjects),) * 2)
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])
