"""The default model: ridge regression on product states, compressed to an MPS."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from models.samples import Floats, Ints
from training.mps.states import compress, overlaps, site_vectors

SITES = 32
SITE_DIM = 3
BOND_DIM = 24
MAX_ANGLE = 3 * np.pi / 8
LANDMARKS = 400
SETTINGS = list(product((0.0, 0.5), (0.25, 1.0), (0.03, 0.3)))  # whitening, γ, λ


@dataclass(frozen=True, eq=False)
class RidgeMps:
    mean: Floats
    projection: Floats  # (bins, sites): from a centred spectrum to angles
    cores: Floats  # (sites, χ, d, χ)
    head: Floats  # (χ, classes)

    def __call__(self, rows: Floats) -> Floats:
        angles = np.clip((rows - self.mean) @ self.projection, -MAX_ANGLE, MAX_ANGLE)
        state = np.eye(1, len(self.head))
        for core, site in zip(self.cores, site_vectors(angles.T, self.cores.shape[2]), strict=True):
            state = (state[:, :, None] * site[:, None]).reshape(len(rows), -1) @ core.reshape(
                -1, len(self.head)
            )
        return np.asarray(state @ self.head)


class Regression:
    def __init__(self, rows: Floats, labels: Ints, class_count: int, seed: int) -> None:
        self.mean = rows.mean(axis=0)
        self.centred = rows - self.mean
        variances, axes = np.linalg.eigh(self.centred.T @ self.centred / len(rows))
        self.variances, self.axes = np.maximum(variances[::-1][:SITES], 1e-9), axes[:, ::-1][:, :SITES]
        self.targets = np.eye(class_count)[labels] - 1 / class_count
        self.weights = len(labels) / class_count / np.bincount(labels)[labels]
        self.landmarks = np.random.default_rng(seed).permutation(len(rows))[:LANDMARKS]

    def solve(self, setting: tuple[float, float, float]) -> tuple[Floats, Floats, Floats]:
        whitening, gamma, ridge = setting
        scale = self.variances ** (-whitening / 2)
        projection = self.axes * scale * np.sqrt(gamma / (self.variances * scale**2).sum())
        angles = np.clip(self.centred @ projection, -MAX_ANGLE, MAX_ANGLE)
        kernel = overlaps(angles, angles[self.landmarks], SITE_DIM)
        weighted = kernel.T * self.weights
        system = weighted @ kernel + ridge * kernel[self.landmarks] + 1e-7 * np.eye(len(self.landmarks))
        return projection, angles[self.landmarks], np.linalg.solve(system, weighted @ self.targets)

    def predict(self, setting: tuple[float, float, float], rows: Floats) -> Floats:
        projection, landmarks, weights = self.solve(setting)
        angles = np.clip((rows - self.mean) @ projection, -MAX_ANGLE, MAX_ANGLE)
        return overlaps(angles, landmarks, SITE_DIM) @ weights

    def model(self, setting: tuple[float, float, float]) -> RidgeMps:
        projection, landmarks, weights = self.solve(setting)
        return RidgeMps(
            self.mean, projection, *compress(site_vectors(landmarks.T, SITE_DIM), weights, BOND_DIM)
        )
