"""The default method: an SVM on the directions that tell classes apart, tuned on held-out subjects."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.svm import SVC

from models.filter.features import pattern_blocks
from models.samples import Floats, Ints
from training.svm.machine import Machine


@dataclass(frozen=True)
class Settings:
    blocks: tuple[str, ...]  # kinds of feature; none if the rows are of one kind
    shrinkage: float  # of the within-class covariance towards a sphere
    components: int  # principal components kept beside the discriminants


def candidates(pattern: bool) -> list[Settings]:
    blocks = [("grain",), ("tone",), ("grain", "dimensions")] if pattern else [()]
    return [Settings(*values) for values in product(blocks, (0.5, 0.1), (0, 8))]


def columns(blocks: tuple[str, ...], width: int) -> Ints:
    every = np.arange(width)
    return np.concatenate([every[pattern_blocks()[name]] for name in blocks]) if blocks else every


def whitener(residuals: Floats, shrinkage: float) -> Floats:
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    return np.asarray(axes / np.sqrt((1 - shrinkage) * variances + shrinkage * variances.mean() + 1e-10))


def fit_default(rows: Floats, labels: Ints, settings: Settings) -> Machine:
    used = columns(settings.blocks, rows.shape[1])
    centre = rows.mean(axis=0)
    values = (rows - centre)[:, used]
    means = np.stack([values[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    whiten = whitener(values - means[labels], settings.shrinkage)
    axes = np.linalg.svd((means - means.mean(axis=0)) @ whiten, full_matrices=False)[2][: len(means) - 1].T
    if settings.components:
        rest = values @ whiten
        rest -= rest @ axes @ axes.T
        axes = np.c_[axes, np.linalg.eigh(rest.T @ rest)[1][:, -settings.components :]]
    projection = np.zeros((rows.shape[1], axes.shape[1]))
    projection[used] = whiten @ axes
    inputs = (rows - centre) @ projection
    gamma = 0.5 / max(inputs.var(axis=0).sum(), 1e-9)
    svc = SVC(C=10, gamma=gamma, class_weight="balanced", decision_function_shape="ovo").fit(inputs, labels)
    return Machine(centre, projection, svc, by_votes=False)
