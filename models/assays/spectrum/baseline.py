"""Fluorescence baselines by asymmetric least squares (Eilers and Boelens, 2005)."""

import numpy as np

from models.records.samples import Floats

_MAX_ITERATIONS = 30
_KNOT_SPACING = 2.2  # in units of stiffness; the baseline holds no finer detail


class Baseline:
    """AsLS, solved among cubic splines rather than among all curves.

    That leaves a few dozen unknowns, so numpy solves a whole batch at once and the device needs no scipy.
    It is run to convergence, where the answer is a continuous function of the spectrum.
    """

    def __init__(
        self, bins: int, stiffness_bins: float, asymmetry: float, typical: Floats | None = None
    ) -> None:
        """The usual smoothing parameter λ is the fourth power of `stiffness_bins`.

        A `typical` spectrum gives a better first guess, which saves iterations and changes no answer.
        """
        intervals = int(np.ceil((bins - 1) / max(_KNOT_SPACING * stiffness_bins, 2)))
        distance = np.abs(np.linspace(0, intervals, bins) - np.arange(-1, intervals + 2)[:, None])
        self._basis = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
        curvature = np.diff(self._basis, 2, axis=1)
        self._penalty = stiffness_bins**4 * curvature @ curvature.T
        self._weights = np.array([1 - asymmetry, asymmetry])  # below the baseline, and above
        # Only splines within three knots overlap; all other pairs share the last, empty, product.
        left, right = np.triu_indices(len(self._basis))
        left, right = left[right - left < 4], right[right - left < 4]
        self._products = np.vstack([self._basis[left] * self._basis[right], np.zeros(bins)]).T.copy()
        self._product_of_pair = np.full(self._penalty.shape, len(left))
        self._product_of_pair[left, right] = self._product_of_pair[right, left] = np.arange(len(left))
        self._smoother = np.linalg.solve(self._basis @ self._basis.T + self._penalty, self._basis).T
        self._guesser = self._smoother
        if typical is not None:
            # The stronger a spectrum's typical bands, the further its baseline lies below its middle.
            middle = self.smooth(typical)
            bands = typical - middle
            drop = np.linalg.lstsq(self._basis.T, self(typical[None])[0] - middle)[0]
            strength = bands - self._smoother @ (self._basis @ bands)
            self._guesser = self._smoother + np.outer(strength / (bands @ bands + 1e-300), drop)

    def smooth(self, rows: Floats) -> Floats:
        """The curve of the same stiffness through the middle of each row."""
        return np.asarray(rows @ self._smoother @ self._basis)

    def __call__(self, rows: Floats) -> Floats:
        """(rows, bins) -> the baseline under each."""
        baselines = np.empty(rows.shape)
        unsettled = np.arange(len(rows))
        # Few bins end below the baseline, so starting with only a fifth there saves an iteration.
        residuals = rows - rows.dot(self._guesser).dot(self._basis)
        rank = rows.shape[1] // 5
        above = residuals > np.partition(residuals, rank, axis=1)[:, rank, None]
        for iteration in range(1, _MAX_ITERATIONS + 1):
            weights = self._weights.take(above)
            system = weights.dot(self._products).take(self._product_of_pair, axis=1) + self._penalty
            target = (weights * rows).dot(self._basis.T)
            fitted = np.linalg.solve(system, target[..., None])[..., 0].dot(self._basis)
            before, above = above, rows > fitted
            if iteration == _MAX_ITERATIONS or before.tobytes() == above.tobytes():
                break
            if len(rows) > 1:
                baselines[unsettled] = fitted
                moved = (before != above).any(axis=1)
                unsettled, rows, above = unsettled[moved], rows[moved], above[moved]
        baselines[unsettled] = fitted
        return baselines
