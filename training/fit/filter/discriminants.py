"""Fisher's discriminants, made blind to the ways in which a filter's variants differ.

`versions` is (1 + variants, tests, width), with the tests as they were measured first.
"""

import numpy as np
from scipy.linalg import solve_triangular

from models.records.samples import Floats, Ints

NUISANCE = 0.2  # how much the variants' changes count, beside the spread within a class
TINY = 1e-10


def plain_axes(versions: Floats, labels: Ints, shrinkage: float) -> Floats:
    """(width, classes - 1)."""
    means = class_means(versions[0], labels)
    whiten = whitener(versions[0] - means[labels], versions[1:] - versions[0], shrinkage)
    axes = np.linalg.svd((means - means.mean(axis=0)) @ whiten, full_matrices=False)[2]
    return np.asarray(whiten @ axes[: len(means) - 1].T)


def whitener(residuals: Floats, changes: Floats, shrinkage: float) -> Floats:
    """Evens out the spread of `residuals`, and plays down the directions of the (any, width) `changes`."""
    covariance = residuals.T @ residuals / len(residuals)
    identity = np.eye(len(covariance))
    covariance = (1 - shrinkage) * covariance + shrinkage * (covariance.diagonal().mean() + TINY) * identity
    changes = changes.reshape(-1, len(identity))
    covariance += NUISANCE * changes.T @ changes / len(residuals)
    return np.asarray(solve_triangular(np.linalg.cholesky(covariance), identity, lower=True).T)


def class_means(rows: Floats, labels: Ints) -> Floats:
    return np.stack([rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
