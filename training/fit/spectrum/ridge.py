"""The default model: ridge regression on product states, compressed to one MPS for all classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from models.records.samples import Floats, Ints
from training.fit.principal import Components, leading_axes, principal_components
from training.fit.spectrum.states import compress, contract, overlaps, site_vectors

SITES = 48
SITE_DIM = 3
CORE = 0.1  # within about this share of the variance, a spectrum is too near the mean to have a direction
_LANDMARKS = 400  # the most product states in the sum, which keeps time and memory linear in the cohort


class Setting(NamedTuple):
    whitening: float  # from 0, none, to 1: how far directions in which repeat spectra vary are shrunk
    gamma: float  # the overlap of two states is about exp(-γ·distance²)
    ridge: float


SETTINGS = [Setting(*values) for values in product((0.4, 1.0), (0.4, 1.0), (0.03, 0.3))]


@dataclass(frozen=True, eq=False)
class Encoding:
    """From a spectrum to one angle a site: its direction from the mean, whatever its distance."""

    mean: Floats
    projection: Floats  # (bins, sites), to a total variance of 1
    radius: float

    def __call__(self, rows: Floats) -> Floats:
        return self.radius * _directions((rows - self.mean) @ self.projection)


@dataclass(frozen=True, eq=False)
class RidgeMps:
    encode: Encoding
    cores: Sequence[Floats]

    def __call__(self, rows: Floats) -> Floats:
        """(rows, classes) signed amplitudes."""
        states, log_lengths = contract(self.cores, site_vectors(self.encode(rows).T, SITE_DIM))
        return np.asarray(states * np.exp(log_lengths)[:, None])


class Regression:
    """All that the settings share, for one set of training rows."""

    def __init__(
        self,
        rows: Floats,
        labels: Ints,
        groups: Ints,
        class_count: int,
        seed: int,
        components: Components | None = None,
    ) -> None:
        """`components` are the rows' own, if already known."""
        self._mean, _, self._axes = components or principal_components(rows, SITES)
        self._scores = (rows - self._mean) @ self._axes
        # Differences within a subject are noise. With one spectrum each, those within a class stand in.
        nuisance = _scatter(self._scores, groups) + 0.01 * _scatter(self._scores, labels)
        variances, self._nuisance_axes = np.linalg.eigh(nuisance)
        self._nuisance = variances / max(variances.mean(), 1e-300) + 0.2
        self._targets = np.eye(class_count)[labels] - 1 / class_count
        self._weights = fair_weights(labels, groups)
        # A weighted draw without replacement, so that a rare class has its share.
        keys = np.random.default_rng(seed).exponential(size=len(rows)) / self._weights
        self._landmarks = np.argsort(keys)[:_LANDMARKS]

    def predict(self, settings: Sequence[Setting], rows: Floats) -> Floats:
        """(settings, rows, classes), from the sums of states before they are compressed."""
        return np.concatenate(
            [
                overlaps(encode(rows), landmarks, SITE_DIM, np.float32) @ weights
                for encode, landmarks, weights in self._solve(settings)
            ]
        )

    def model(self, setting: Setting, bond_dim: int) -> RidgeMps:
        ((encode, landmarks, (weights,)),) = self._solve([setting])
        return RidgeMps(encode, compress(site_vectors(landmarks.T, SITE_DIM), weights, bond_dim))

    def _solve(self, settings: Sequence[Setting]) -> Iterator[tuple[Encoding, Floats, Floats]]:
        """For each run of settings that share a kernel: the landmarks' angles, and their weights by ridge."""
        mixes = {whitening: self._mix(whitening) for whitening in {setting.whitening for setting in settings}}
        for (whitening, gamma), run in groupby(settings, lambda setting: setting[:2]):
            encode = Encoding(self._mean, self._axes @ mixes[whitening], gamma**0.5)
            angles = encode.radius * _directions(self._scores @ mixes[whitening])
            kernel = overlaps(angles, angles[self._landmarks], SITE_DIM, np.float32)
            among = kernel[self._landmarks]
            if len(self._landmarks) == len(angles):
                system, target = among, self._targets[self._landmarks]
                penalty: Floats = np.diag(1 / self._weights[self._landmarks])
            else:
                roots = np.sqrt(self._weights)[:, None]
                kernel *= roots
                system, target = kernel.T @ kernel, kernel.T @ (roots * self._targets)
                penalty = among
                penalty[np.diag_indices(len(among))] += 1e-5  # landmarks may coincide
            # These are symmetric, and transposed they are already in the order that LAPACK needs.
            weights = [np.linalg.solve((setting.ridge * penalty + system).T, target) for setting in run]
            yield encode, angles[self._landmarks], np.array(weights)

    def _mix(self, whitening: float) -> Floats:
        """From the principal components to the sites."""
        metric = self._nuisance_axes * self._nuisance ** (-whitening / 2)
        # Sites in order of variance make the MPS easier to compress.
        variances, order = leading_axes(self._scores @ metric, SITES)
        return np.asarray(np.sqrt(len(self._scores) / max(variances.sum(), 1e-12)) * metric @ order)


def usual_bond_dim(class_count: int) -> int:
    """Enough to keep the scores within a few per cent of the uncompressed sum's, and a bundle under 1 MB."""
    return min(max(16 + 2 * class_count, 24), 36)


def fair_weights(labels: Ints, groups: Ints) -> Floats:
    """Row weights of mean 1, by which each class counts the same, as does each subject within it."""
    weights = 1 / np.bincount(groups)[groups]
    weights /= np.bincount(labels, weights)[labels]
    return np.asarray(weights / weights.mean())


def _directions(scores: Floats) -> Floats:
    return np.asarray(scores / np.sqrt(np.vecdot(scores, scores) + CORE)[:, None])


def _scatter(scores: Floats, groups: Ints) -> Floats:
    sums = np.array([np.bincount(groups, column) for column in scores.T]).T
    within = scores - sums[groups] / np.bincount(groups)[groups, None]
    return np.asarray(within.T @ within)
