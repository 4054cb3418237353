"""Made-up spectra with known parts."""

import numpy as np

from models.records.samples import Spectrum

AXIS = np.arange(400, 1600.1, 1.2)


def gaussian(centre, width, axis=AXIS):
    return np.exp(-4 * np.log(2) * ((axis - centre) / width) ** 2)


def lorentzian(centre, width, axis=AXIS):
    return 1 / (1 + (2 * (axis - centre) / width) ** 2)


def clean(axis=AXIS):
    bands = [(620, 14, 900), (850, 25, 1500), (1003, 10, 3000), (1250, 40, 1200), (1450, 22, 2200)]
    fluorescence = 6000 * gaussian(500, 2000, axis)
    return fluorescence + sum(height * lorentzian(centre, width, axis) for centre, width, height in bands)


def noisy(seed=0):
    return clean() + np.random.default_rng(seed).normal(0, 10, len(AXIS))


def spectrum(counts, axis=AXIS, **marks):
    return Spectrum(axis, np.atleast_2d(counts), **marks)
