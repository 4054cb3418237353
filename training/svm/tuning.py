"""The default method: an SVM on the directions that tell classes apart, tuned on held-out subjects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.svm import SVC

from models.filter.features import GRIDS, SHARE_GRID, pattern_blocks, used_tiles
from models.samples import Floats, Ints
from training.svm.machine import Machine

_NUISANCE = 0.2  # how much the variants' changes count, beside the spread within a class
_SPECK_BLOCKS = {"grain": 1.0, "dimensions": 0.35}
_STAIN_BLOCKS = {"tone": 1.0, "dimensions": 0.1}

Fitter = Callable[[Floats, Ints], Machine]


@dataclass(frozen=True)
class Settings:
    blocks: Mapping[str, float]  # the weight of each kind of feature; empty if the rows are of one kind
    smoothing: float = 0.13  # of the shares, in disc radii
    shrinkage: float = 0.5  # of the within-class covariance towards a sphere
    components: int = 0  # principal components kept beside the discriminants


def tune(versions: Floats, labels: Ints, folds: Ints, speckled: bool | None) -> Settings:
    """Starts from what suits the deposit, and takes each change that held-out subjects clearly favour.

    `speckled` is None for rows that are tile dimensions alone.
    """

    def losses(settings: Settings) -> Floats:
        scores = out_of_fold(partial(fit_default, settings=settings), versions, labels, folds)
        return np.asarray(np.clip(0.5 - scores[:, np.arange(len(labels)), labels], 0, 1).mean(axis=0))

    changes: list[dict[str, Any]] = [{"components": 8}, {"shrinkage": 0.1}, {"shrinkage": 0.85}]
    best = Settings({})
    if speckled is not None:
        first, second = (_SPECK_BLOCKS, _STAIN_BLOCKS) if speckled else (_STAIN_BLOCKS, _SPECK_BLOCKS)
        best = Settings(first)
        changes = [{"blocks": second}, {"blocks": {"dimensions": 1.0}}, {"smoothing": 0.07}, *changes]
    least = losses(best)
    for change in changes:
        trial = losses(replace(best, **change))
        gain = least - trial
        if gain.mean() > 0.005 + 1.5 * gain.std() / np.sqrt(len(gain)):
            best, least = replace(best, **change), trial
    return best


def out_of_fold(fit: Fitter, versions: Floats, labels: Ints, folds: Ints) -> Floats:
    """(versions, tests, classes)."""
    scores = np.empty((*versions.shape[:2], labels.max() + 1))
    for fold in np.unique(folds):
        machine = fit(versions[:, folds != fold], labels[folds != fold])
        scores[:, folds == fold] = [machine.score_rows(rows) for rows in versions[:, folds == fold]]
    return scores


def weigh(rows: Floats, settings: Settings) -> Floats:
    """(width, inputs): picks the blocks, and gives each its weight's share of the spread."""
    if not settings.blocks:
        return np.eye(rows.shape[1])
    parts = []
    for name, weight in settings.blocks.items():
        mix = _coarse_first() if name == "dimensions" else _smoother(settings.smoothing)
        part = np.zeros((rows.shape[1], len(mix)))
        part[pattern_blocks()[name]] = mix
        parts.append(part * weight / np.sqrt((rows @ part).var(axis=0).sum() + 1e-12))
    return np.hstack(parts)


def whitener(residuals: Floats, changes: Floats, shrinkage: float) -> Floats:
    """Evens out the spread of `residuals`, and plays down the directions of the (any, inputs) `changes`."""
    covariance = residuals.T @ residuals / len(residuals)
    identity = np.eye(len(covariance))
    covariance = (1 - shrinkage) * covariance + shrinkage * (covariance.diagonal().mean() + 1e-10) * identity
    changes = changes.reshape(-1, len(identity))
    covariance += _NUISANCE * changes.T @ changes / len(residuals)
    return np.asarray(solve_triangular(np.linalg.cholesky(covariance), identity, lower=True).T)


def fit_default(versions: Floats, labels: Ints, settings: Settings) -> Machine:
    """`versions` is (1 + variants, tests, width), with the tests as they were measured first."""
    rows, centre = versions[0], versions[0].mean(axis=0)
    weights = weigh(rows, settings)
    values = (versions - centre) @ weights
    means = np.stack([values[0, labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    whiten = whitener(values[0] - means[labels], values[1:] - values[0], settings.shrinkage)
    axes = np.linalg.svd((means - means.mean(axis=0)) @ whiten, full_matrices=False)[2][: len(means) - 1].T
    if settings.components:
        rest = values[0] @ whiten
        rest -= rest @ axes @ axes.T
        axes = np.c_[axes, np.linalg.eigh(rest.T @ rest)[1][:, -settings.components :]]
    inputs = values @ (whiten @ axes)
    gamma = 0.5 / max(inputs[0].var(axis=0).sum(), 1e-9)
    svc = SVC(C=10 / len(versions), gamma=gamma, class_weight="balanced", decision_function_shape="ovo")
    svc.fit(np.concatenate(inputs), np.tile(labels, len(versions)))
    return Machine(centre, weights @ (whiten @ axes), svc, by_votes=False)


def _coarse_first() -> Floats:
    """A large tile's dimension is less noisy, and there are fewer of them."""
    return np.diag(np.concatenate([np.full(used_tiles(grid).sum(), 1 / grid) for grid in GRIDS]))


def _smoother(sigma: float) -> Floats:
    y, x = np.argwhere(used_tiles(SHARE_GRID)).T * (2 / SHARE_GRID)
    return np.asarray(np.exp(-(np.subtract.outer(x, x) ** 2 + np.subtract.outer(y, y) ** 2) / (2 * sigma**2)))
