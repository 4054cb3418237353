"""The directions that tell classes apart, estimated from few filters with many features.

`versions` is (1 + variants, tests, width), with the tests as they were measured first.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from models.filter.features import used_tiles
from models.samples import Floats, Ints

_NUISANCE = 0.2  # how much the variants' changes count, beside the spread within a class
_SCALES = (0.06, 0.13, 0.27)  # of a map's detail, in disc radii
_NOISE_POWERS = 2.0  # detail must have this many times the power of its noise to count at all
_TINY = 1e-10


def plain_axes(versions: Floats, labels: Ints, shrinkage: float) -> Floats:
    """(width, classes - 1): Fisher's discriminants."""
    means = _class_means(versions[0], labels)
    whiten = whitener(versions[0] - means[labels], versions[1:] - versions[0], shrinkage)
    axes = np.linalg.svd((means - means.mean(axis=0)) @ whiten, full_matrices=False)[2]
    return np.asarray(whiten @ axes[: len(means) - 1].T)


def map_axes(versions: Floats, labels: Ints, grid: int) -> Floats:
    """The same for a map of tiles, whose class means are first rid of counting noise."""
    means = _class_means(versions[0], labels)
    residuals = versions[0] - means[labels]
    spread = np.sqrt(blur(grid, _SCALES[1]) @ residuals.var(axis=0) + _TINY)
    covariance = _within_covariance(residuals / spread, max(len(labels) - len(means), 1))
    covariance += _nuisance((versions[1:] - versions[0]) / spread, len(labels))
    # So weighted, every contrast has the noise of one test.
    contrasts = np.sqrt(np.bincount(labels))[:, None] * (means - versions[0].mean(axis=0)) / spread
    contrasts = _denoise(contrasts, covariance, grid)
    axes = cho_solve(cho_factor(covariance), contrasts.T)
    powers, mixes = np.linalg.eigh(contrasts @ axes)
    # Weak axes are partly noise, so they are shortened: in the square root of their separation.
    lengths = (np.maximum(powers, 0) + _TINY) ** -0.25 * (powers[-1] + _TINY) ** -0.25
    return np.asarray(axes @ (mixes * lengths) / spread[:, None])


def whitener(residuals: Floats, changes: Floats, shrinkage: float) -> Floats:
    """Evens out the spread of `residuals`, and plays down the directions of the (any, width) `changes`."""
    covariance = residuals.T @ residuals / len(residuals)
    identity = np.eye(len(covariance))
    covariance = (1 - shrinkage) * covariance + shrinkage * (covariance.diagonal().mean() + _TINY) * identity
    covariance += _nuisance(changes, len(residuals))
    return np.asarray(solve_triangular(np.linalg.cholesky(covariance), identity, lower=True).T)


@cache
def blur(grid: int, sigma: float, to_grid: int | None = None) -> Floats:
    """(tiles of `to_grid`, tiles of `grid`): a Gaussian mean, with `sigma` in disc radii."""
    to, source = ((np.argwhere(used_tiles(side)) + 0.5) * (2 / side) for side in (to_grid or grid, grid))
    weights = np.exp(-((to[:, None] - source) ** 2).sum(axis=2) / (2 * sigma**2))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _class_means(rows: Floats, labels: Ints) -> Floats:
    return np.stack([rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def _nuisance(changes: Floats, tests: int) -> Floats:
    changes = changes.reshape(-1, changes.shape[-1])
    return np.asarray(_NUISANCE * changes.T @ changes / tests)


def _within_covariance(residuals: Floats, freedom: int) -> Floats:
    """Even noise, and those ways of varying that stand above what such noise shows by chance."""
    width = residuals.shape[1]
    wide = len(residuals) < width
    variances, mixes = np.linalg.eigh(
        (residuals @ residuals.T if wide else residuals.T @ residuals) / freedom
    )
    chance = (1 + np.sqrt(width / freedom)) ** 2  # the edge of the Marchenko-Pastur law
    real = np.zeros(len(variances), bool)
    for _ in range(5):
        noise = max(variances[~real].sum() / width, _TINY)
        real = variances > chance * noise
    ways = residuals.T @ mixes[:, real] / np.sqrt(freedom * variances[real]) if wide else mixes[:, real]
    return np.asarray(noise * np.eye(width) + ways * (variances[real] - chance * noise) @ ways.T)


def _denoise(contrasts: Floats, covariance: Floats, grid: int) -> Floats:
    """(classes, tiles) -> (classes - 1, tiles): a Wiener filter for each scale and place.

    Fine detail is kept where the classes clearly differ in it, and nowhere else.
    """
    mixes = np.linalg.svd(contrasts @ blur(grid, _SCALES[0]).T, full_matrices=False)[0]
    contrasts = mixes[:, : len(contrasts) - 1].T @ contrasts  # so that weak ones do not borrow from strong
    blurs = [np.eye(len(covariance)), *(blur(grid, scale) for scale in _SCALES)]
    denoised = contrasts @ blurs[-1].T
    for (finer, coarser), scale in zip(pairwise(blurs), _SCALES, strict=True):
        band = finer - coarser
        detail = contrasts @ band.T
        power = detail**2 / np.vecdot(band @ covariance, band) @ blur(grid, 2 * scale).T
        denoised += detail * (1 - _NOISE_POWERS / np.maximum(power, _NOISE_POWERS))
    return np.asarray(denoised)
