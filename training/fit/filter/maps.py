"""The directions that tell classes apart in a map of the deposit, which has far more cells than there are filters.

Noise in the class means would swamp the fine detail, so they are first filtered, scale by scale and place by place.
"""

from functools import cache
from itertools import pairwise

import numpy as np

from models.assays.filter.deposit import CELLS, whole_cells
from models.records.samples import Floats, Ints
from training.fit.filter.discriminants import NUISANCE, TINY, class_means
from training.fit.principal import leading_axes

_SCALES = (0.0, 0.03, 0.06, 0.13, 0.27)  # of detail, in disc radii
_SPREAD_SCALE = 0.13  # over which cells vary about equally
_NOISE_POWERS = 2.0  # detail must have this many times the power of its noise to count at all
_NEGLIGIBLE = 1e-9  # smaller weights would make subnormal products, which are very slow
_NUISANCE_TESTS = 256  # enough to show how the variants differ


def map_axes(versions: Floats, labels: Ints) -> Floats:
    """(cells, classes - 1): discriminants. `versions` is as in training.fit.filter.discriminants."""
    rows, means = versions[0], class_means(versions[0], labels)
    residuals = (rows - means[labels]).astype(np.float64)
    spread = np.sqrt(_blur(residuals.var(axis=0)[None], _SPREAD_SCALE)[0] + TINY)
    noise, ways = _ways_of_varying(residuals / spread, max(len(labels) - len(means), 1))
    some = versions[:, :: -(-len(rows) // _NUISANCE_TESTS)]
    changes = (some[1:] - some[0]).reshape(-1, len(spread)) / spread
    # The covariance is noise × identity + waysᵀ ways.
    ways = np.vstack([ways, np.sqrt(NUISANCE / some.shape[1]) * changes])
    # So weighted, every contrast has the noise of one test.
    contrasts = np.sqrt(np.bincount(labels))[:, None] * (means - rows.mean(axis=0)) / spread
    contrasts = _denoise(contrasts, noise, ways)
    # Woodbury's identity, which spares inverting the covariance.
    axes = contrasts.T - ways.T @ np.linalg.solve(
        ways @ ways.T + noise * np.eye(len(ways)), ways @ contrasts.T
    )
    axes /= spread[:, None]
    # The SVM measures distances, so each class should be round.
    variances, turn = np.linalg.eigh(np.atleast_2d(np.cov(residuals @ axes, rowvar=False)))
    return np.asarray(axes @ turn / np.sqrt(np.maximum(variances, 1e-6 * variances[-1] + TINY)))


def _ways_of_varying(residuals: Floats, freedom: int) -> tuple[float, Floats]:
    """The variance of even noise, and the (ways, cells) that stand above what such noise shows by chance."""
    variances, axes = leading_axes(residuals, min(freedom, residuals.shape[1]))
    variances, cells = variances / freedom, residuals.shape[1]
    chance = (1 + np.sqrt(cells / freedom)) ** 2  # the edge of the Marchenko-Pastur law
    real = np.zeros(len(variances), bool)
    for _ in range(5):
        noise = max(float(variances[~real].sum()) / cells, TINY)
        real = variances > chance * noise
    return noise, np.asarray(axes[:, real] * np.sqrt(variances[real] - chance * noise)).T


def _denoise(contrasts: Floats, noise: float, ways: Floats) -> Floats:
    """(classes, cells) -> (classes - 1, cells): a Wiener filter, which keeps detail only where it is clear."""
    mixes = np.linalg.svd(_blur(contrasts, _SCALES[2]), full_matrices=False)[0]
    contrasts = mixes[:, : len(contrasts) - 1].T @ contrasts  # so that weak ones do not borrow from strong
    maps = np.vstack([contrasts, ways], dtype=np.float32)  # most of the time goes here, and this halves it
    blurred = [_blur(maps, scale) for scale in _SCALES]
    denoised = blurred[-1][: len(contrasts)]
    for (finer, coarser), scales in zip(pairwise(blurred), pairwise(_SCALES), strict=True):
        detail, nuisance = np.split(finer - coarser, [len(contrasts)])
        power = _blur(detail**2 / (noise * _noise_gain(*scales) + (nuisance**2).sum(axis=0)), 2 * scales[1])
        denoised = denoised + detail * (1 - _NOISE_POWERS / np.maximum(power, _NOISE_POWERS))
    return np.asarray(denoised)


@cache
def _noise_gain(finer: float, coarser: float) -> Floats:
    """How much of even noise's variance lies between two scales, at each cell."""
    impulses = np.eye(whole_cells().sum(), dtype=np.float32)
    return np.asarray(((_blur(impulses, finer) - _blur(impulses, coarser)) ** 2).sum(axis=0))


def _blur(maps: Floats, sigma: float) -> Floats:
    """(any, cells): Gaussian means over the disc, with `sigma` in its radii."""
    if not sigma:
        return maps
    inside, along = whole_cells(), np.arange(CELLS) * (2 / CELLS)
    kernel = np.exp(-0.5 * (np.subtract.outer(along, along) / sigma) ** 2)
    kernel = np.where(kernel > _NEGLIGIBLE, kernel, 0).astype(maps.dtype)
    squares = np.zeros((CELLS, CELLS, len(maps)), maps.dtype)  # the maps last, so that all are summed at once
    squares[inside] = maps.T
    sums = kernel @ (kernel @ squares.reshape(CELLS, -1)).reshape(squares.shape)
    return np.asarray(sums[inside].T / (kernel @ inside @ kernel)[inside], maps.dtype)
