"""Cohorts and junk for the spectrum trainers' tests and studies."""

from dataclasses import replace

import numpy as np

from models.io.cohort_writer import write_cohort
from models.io.readers.options import ReadOptions
from training.data.cohort import read_cohort

# Ways to spoil a test's (acquisitions, points) counts.
JUNK = {
    "flat": lambda counts, rng: np.full_like(counts, counts.mean()),
    "noise only": lambda counts, rng: rng.normal(counts.mean(), counts.std(), counts.shape),
    "random walk": lambda counts, rng: rng.normal(0, counts.std() / 9, counts.shape).cumsum(axis=1),
    "clipped at the median": lambda counts, rng: np.minimum(counts, np.median(counts)),
    "clipped, less a dark frame": lambda counts, rng: rng.normal(
        np.minimum(counts, np.median(counts)), counts.std() / 500
    ),
    "floored at the median": lambda counts, rng: np.maximum(counts, np.median(counts)),
    "reversed": lambda counts, rng: counts[:, ::-1],
}


def as_cohort(folder, tests):
    return read_cohort(write_cohort(folder, tests), ReadOptions())


def subset(cohort, keep):
    def kept(items):
        return [items[at] for at in np.flatnonzero(keep)]

    return replace(
        cohort,
        entries=kept(cohort.entries),
        subjects=kept(cohort.subjects),
        labels=cohort.labels[keep],
        groups=np.unique(cohort.groups[keep], return_inverse=True)[1],
        fingerprints=kept(cohort.fingerprints),
        metadata={name: kept(values) for name, values in cohort.metadata.items()},
    )
