"""Generative tensor network classification (GTNC), as the paper has it: one normalised MPS for each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.records.samples import Floats, Ints
from training.fit.spectrum.states import TINY, compress, contract, join, normalise, site_vectors

SITE_DIM = 6
THETA = 1.5
BOND_DIM = 16
MAX_SWEEPS = 16
TOLERANCE = 1e-3  # a sweep that lowers the loss by less than this share is the last
_START_STATES = 128  # the direct start keeps a Gram matrix of these for every site
_STEPS = np.array([0, 0.01, 0.04, 0.12, 0.25, 0.5, 0.8])[:, None]


@dataclass(frozen=True, eq=False)
class Gtnc:
    theta: float
    states: Sequence[Sequence[Floats]]  # the cores of each class's MPS

    def __call__(self, rows: Floats) -> Floats:
        """(rows, classes): the logarithms of the Born probabilities (Eq. 5)."""
        vectors = feature_map(rows, self.states[0][0].shape[1], self.theta)
        return np.stack([2 * contract(cores, vectors)[1] for cores in self.states], axis=1)


def feature_map(rows: Floats, site_dim: int, theta: float) -> Floats:
    """(n, sites) in [0, 1] -> (sites, n, d)."""
    return site_vectors(np.ascontiguousarray(rows.T, np.float64) * (theta * np.pi / 2), site_dim)


def train_gtnc(rows: Floats, labels: Ints, site_dim: int, theta: float, bond_dim: int) -> Gtnc:
    classes = (feature_map(rows[labels == label], site_dim, theta) for label in range(labels.max() + 1))
    return Gtnc(theta, [train_state(vectors, bond_dim) for vectors in classes])


def train_state(
    vectors: Floats, bond_dim: int, sweeps: int = MAX_SWEEPS, tolerance: float = TOLERANCE
) -> list[Floats]:
    """The unit MPS of least negative log-likelihood (Eq. 7) for (sites, n, d) product states.

    It starts from their compressed sum, which is already near the optimum. A sweep is one pass along the chain.
    """
    some = vectors[:, :: -(-vectors.shape[1] // _START_STATES)]
    cores = compress(some, np.ones((some.shape[1], 1)), bond_dim, rescale=True)
    cores[-1] = cores[-1] / np.linalg.norm(cores[-1])
    passed: list[Floats] = [np.ones((vectors.shape[1], 1))]
    log_lengths = np.zeros(vectors.shape[1])
    for core, site in zip(cores, vectors, strict=True):
        states, lengths = normalise(join(passed[-1], site) @ core.reshape(-1, core.shape[2]))
        passed.append(states)
        log_lengths += np.log(lengths)
    loss = -2 * float(np.mean(log_lengths))
    passed.pop()
    mirrored = False
    for _ in range(sweeps):
        # Mirroring the chain lets every sweep run left to right, from the core that holds the norm.
        cores, vectors, mirrored = _mirror(cores), vectors[::-1], not mirrored
        passed, gain = _sweep(cores, vectors, passed)
        loss -= gain
        if gain <= tolerance * loss:
            break
    return _mirror(cores) if mirrored else cores


def loss_gradient(core: Floats, left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The gradient of the loss at a unit (χ·d, χ) core between isometries, and each sample's amplitude.

    `left` (n, χ·d) and `right` (n, χ) are the samples' environments. Their lengths cancel out of the gradient.
    """
    amplitudes = np.vecdot(left @ core, right)
    amplitudes[np.abs(amplitudes) < TINY] = TINY
    return 2 * (core - left.T @ (right / (len(left) * amplitudes)[:, None])), amplitudes


def _sweep(cores: list[Floats], vectors: Floats, ahead: list[Floats]) -> tuple[list[Floats], float]:
    """Updates every core in place. Takes and returns the environments that a pass leaves behind it."""
    passed: list[Floats] = [np.ones((vectors.shape[1], 1))]
    gain = 0.0
    carried: Floats = np.ones((1, 1))
    for at, site in enumerate(vectors):
        right_dim = cores[at].shape[2]
        core: Floats = (carried @ cores[at].reshape(carried.shape[1], -1)).reshape(-1, right_dim)
        left = join(passed[-1], site)
        core, step_gain = _descend(core, left, ahead.pop())
        gain += step_gain
        if at < len(vectors) - 1:
            core, carried = np.linalg.qr(core)
            passed.append(normalise(left @ core)[0])
        cores[at] = core.reshape(-1, site.shape[1], core.shape[1])
    return passed, gain


def _descend(core: Floats, left: Floats, right: Floats) -> tuple[Floats, float]:
    """One step of Eq. 8, with the best of several learning rates, and the fall in the loss."""
    gradient, amplitudes = loss_gradient(core, left, right)
    # The gradient is tangent to the unit sphere. A sample with a tiny amplitude can make it huge.
    squared = float(np.vdot(gradient, gradient))
    rates = _STEPS / max(2.0, squared**0.5)
    ratios = np.abs(1 - rates * (np.vecdot(left @ gradient, right) / amplitudes))
    norms = 1 + rates[:, 0] ** 2 * squared
    gains = np.log(ratios + TINY).sum(axis=1) * (2 / len(left)) - np.log(norms)
    best = gains.argmax()
    return (core - rates[best] * gradient) / norms[best] ** 0.5, float(gains[best])


def _mirror(cores: Sequence[Floats]) -> list[Floats]:
    return [np.ascontiguousarray(core.T) for core in reversed(cores)]
