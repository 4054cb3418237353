"""Cohorts and junk for the spectrum trainers' tests and studies."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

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


def _along(spectrum):
    return np.interp(spectrum.shift_cm1, spectrum.shift_cm1[[0, -1]], [-1, 1])


def _blurred(spectrum, width_cm1):
    sigma = width_cm1 / 2.355 / np.median(np.diff(spectrum.shift_cm1))
    return gaussian_filter1d(spectrum.counts.astype(float), sigma, axis=1, mode="nearest")


def _band(spectrum, shift_cm1, width_cm1):
    """A third as high as the spectrum's own bands."""
    height = np.ptp(spectrum.counts - _blurred(spectrum, 100)) / 3
    return height / (1 + (2 * (spectrum.shift_cm1 - shift_cm1) / width_cm1) ** 2)


def dim(spectrum):
    """A hundredth of the light on the same detector, whose shot noise falls only tenfold."""
    noise = np.median(np.abs(np.diff(spectrum.counts, 2))) / 1.65
    return np.random.default_rng(0).normal(spectrum.counts / 100, noise / 10)


# A spectrum's counts on another instrument. These change raw counts, where training's variants change features.
TOLERATED = {
    "tilt +30%": lambda each: each.counts * (1 + 0.3 * _along(each)),
    "tilt -30%": lambda each: each.counts * (1 - 0.3 * _along(each)),
    "blur of 5 cm⁻¹": lambda each: _blurred(each, 5),
    "blur of 10 cm⁻¹": lambda each: _blurred(each, 10),
    "gain 1/20": lambda each: each.counts / 20,
    "gain 20": lambda each: each.counts * 20.0,
}
UNTRAINED = {
    "blur of 24 cm⁻¹": lambda each: _blurred(each, 24),
    "ripple of 1%": lambda each: each.counts * (1 + 0.01 * np.sin(2 * np.pi * each.shift_cm1 / 60)),
    "ripple of 5%": lambda each: each.counts * (1 + 0.05 * np.sin(2 * np.pi * each.shift_cm1 / 60)),
    "a new narrow band": lambda each: each.counts + _band(each, 1100, 20),
    "a new broad band": lambda each: each.counts + _band(each, 1370, 120),
    "axis stretched 0.5%": lambda each: np.array(
        [np.interp(each.shift_cm1 * 1.005, each.shift_cm1, row) for row in each.counts]
    ),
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
