"""Fitting the light: a smooth surface that rests on the brightest parts of the disc."""

from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polyvander

from models.records.samples import Bools, Floats


def resting_surface(heights: Floats, where: Bools, degree: int, side: int) -> Floats:
    """(side, side): the polynomial that a tenth of the `heights` rise above. They are those of the cells `where`.

    Quantile regression scales with its data, so the part of a stain that it takes for light is the
    same at any dose.
    """
    terms = _terms(len(where), degree).compress(where.ravel(), axis=1)
    weights = np.ones(len(heights))
    for _ in range(12):
        weighted = terms * weights
        fit = np.linalg.solve(weighted @ terms.T, weighted @ heights)
        above = heights - fit @ terms
        weights = np.where(above > 0, 0.9, 0.1) / np.maximum(np.abs(above), 1e-3)
    return np.asarray(fit @ _terms(side, degree)).reshape(side, side)


@cache
def _terms(side: int, degree: int) -> Floats:
    """(terms, side²): each product of powers of x and y, up to that degree in all."""
    powers = polyvander((np.arange(side) + 0.5) * (2 / side) - 1, degree).T
    return np.array(
        [np.outer(powers[y], powers[x]).ravel() for y in range(degree + 1) for x in range(degree + 1 - y)]
    )
