"""Fitting the light: a smooth surface that rests on the brightest parts of the disc."""

import numpy as np
from numpy.polynomial.polynomial import polyvander

from models.samples import Bools, Floats


def resting_surface(heights: Floats, where: Bools, degree: int, side: int) -> Floats:
    """(side, side): the polynomial that a tenth of the `heights` rise above. They are those of the cells `where`.

    Quantile regression scales with its data, so the part of a stain that it takes for light is the
    same at any dose.
    """
    terms = np.add.outer(np.arange(degree + 1), np.arange(degree + 1)) <= degree
    rows, columns = (_powers(len(where), degree)[at] for at in np.nonzero(where))
    design = (rows[:, :, None] * columns[:, None, :])[:, terms]
    weights, fit = np.ones(len(design)), np.zeros(terms.shape)
    for _ in range(12):
        weighted = design.T * weights
        fit[terms] = np.linalg.solve(weighted @ design, weighted @ heights)
        above = heights - design @ fit[terms]
        weights = np.where(above > 0, 0.9, 0.1) / np.maximum(np.abs(above), 1e-3)
    return np.asarray(_powers(side, degree) @ fit @ _powers(side, degree).T)


def _powers(side: int, degree: int) -> Floats:
    return polyvander((np.arange(side) + 0.5) * (2 / side) - 1, degree)
