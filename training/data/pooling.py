"""Pooling each subject's spectra into tests of several acquisitions."""

import hashlib
from dataclasses import replace
from functools import partial

import numpy as np

from models.assays.spectrum.preprocess import enough_are_sound
from models.errors import InputError
from models.records.samples import Entry, Spectrum
from training.data.cohort import Cohort
from training.data.hold_out import BLOCK_COLUMNS
from training.data.merge import COHORT_COLUMN


def pool(cohort: Cohort, size: int) -> Cohort:
    """Tests of `size` spectra, in the order of the file. Raises InputError.

    Spectra that are left over are dropped, unless they are all that the subject has and nearly enough.
    """
    spectra = [sample for entry in cohort.entries if isinstance(sample := entry.load(), Spectrum)]
    if not spectra:
        raise InputError(f"--acquisitions is for the spectrum assay, not for {cohort.assay} samples")
    # One test has one label and one axis, and comes from one site, device, batch and lot.
    shared = [cohort.metadata[name] for name in (COHORT_COLUMN, *BLOCK_COLUMNS) if name in cohort.metadata]
    runs: dict[object, list[tuple[int, int]]] = {}
    for at, key in enumerate(zip(cohort.subjects, cohort.labels.tolist(), *shared, strict=True)):
        run = runs.setdefault((key, spectra[at].shift_cm1.tobytes()), [])
        run += [(at, row) for row in range(len(spectra[at].counts))]
    tests = [
        run[start : start + size]
        for run in runs.values()
        for start in range(0, max(len(run) - size + 1, 1), size)
        if enough_are_sound(len(run), size)
    ]
    firsts = [test[0][0] for test in tests]
    if lost := sorted(set(cohort.classes) - {cohort.classes[cohort.labels[at]] for at in firsts}):
        most = max(len(run) for run in runs.values() if cohort.classes[cohort.labels[run[0][0]]] in lost)
        raise InputError(
            f"--acquisitions {size}: no subject of {', '.join(lost)} has so many spectra; the most is {most}"
        )

    def entry(test: list[tuple[int, int]]) -> Entry:
        first, members = test[0][0], [spectra[at] for at, _ in test]
        counts = np.stack([spectra[at].counts[row] for at, row in test])
        saturated, simulated = any(one.saturated for one in members), any(one.simulated for one in members)
        load = partial(Spectrum, members[0].shift_cm1, counts, saturated, simulated)
        return replace(cohort.entries[first], load=load)

    note = f"The spectra were pooled into {len(tests):,} tests of {size}."
    if left_over := sum(map(len, runs.values())) - sum(map(len, tests)):
        note += f" Spectra left over, and not used: {left_over:,}."
    if left_out := len(set(cohort.subjects) - {cohort.subjects[at] for at in firsts}):
        note += f" Subjects left out for having too few: {left_out:,}."
    marks = (str([(cohort.fingerprints[at], row) for at, row in test]).encode() for test in tests)
    return replace(
        cohort,
        entries=list(map(entry, tests)),
        subjects=[cohort.subjects[at] for at in firsts],
        labels=cohort.labels[firsts],
        groups=cohort.groups[firsts],
        fingerprints=[hashlib.sha256(mark).hexdigest()[:32] for mark in marks],
        metadata={name: [cells[at] for at in firsts] for name, cells in cohort.metadata.items()},
        notes=[*cohort.notes, note],
        parts=[[part for at in dict(test) for part in cohort.parts[at]] for test in tests]
        if cohort.parts
        else (),
    )
