"""Product states, and matrix product states (MPS) made from sums of them.

An MPS is a list of cores of shape (left bond, d, right bond), whose first bond has size 1.
"""

from collections.abc import Sequence
from math import comb

import numpy as np
from numpy.typing import DTypeLike

from models.records.samples import Floats
from training.fit.principal import leading_axes

TINY = 1e-18  # the least length that a state is given, so that its logarithm is finite in float32 too


def site_vectors(angles: Floats, site_dim: int) -> Floats:
    """The paper's feature map (Eq. 2): each angle becomes a unit vector, along a new last axis."""
    cosines, sines = (
        np.vander(part.ravel(), site_dim, increasing=rising)
        for part, rising in ((np.cos(angles), False), (np.sin(angles), True))
    )
    return np.asarray(cosines * sines * binomial_roots(site_dim)).reshape(*angles.shape, site_dim)


def binomial_roots(site_dim: int) -> Floats:
    return np.sqrt([comb(site_dim - 1, power) for power in range(site_dim)])


def overlaps(left: Floats, right: Floats, site_dim: int, precision: DTypeLike = np.float64) -> Floats:
    """⟨φ|φ'⟩ = Π cos(Δangle)^(d-1) for each pair of rows of angles: (n, sites), (m, sites) -> (n, m).

    Single precision is twice as fast, but underflows on a long chain.
    """
    product = np.ones((len(left), len(right)), precision)
    lefts, rights = _blocks(left.astype(precision)), _blocks(right.astype(precision)).mT.copy()
    for start in range(0, len(left), 128):  # a strip that stays in the processor's cache
        strip = product[start : start + 128]
        for left_block, right_block in zip(lefts[:, start : start + 128], rights, strict=True):
            strip *= left_block @ right_block
    product **= site_dim - 1
    return product.astype(np.float64)


def _blocks(angles: Floats) -> Floats:
    """Four sites with d = 2 are one 16-vector, which turns pairwise cosines into matrix products."""
    padded = np.vstack([angles.T, np.zeros((-angles.shape[1] % 4, len(angles)), angles.dtype)])
    states = np.stack([np.cos(padded), np.sin(padded)], axis=1)
    for _ in range(2):
        states = (states[::2, :, None] * states[1::2, None]).reshape(len(states) // 2, -1, len(angles))
    return states.mT


def join(states: Floats, site: Floats) -> Floats:
    """Row by row, the tensor product of (n, χ) and (n, d)."""
    return (states[:, :, None] * site[:, None]).reshape(len(site), -1)


def normalise(states: Floats) -> tuple[Floats, Floats]:
    """The rows at unit length, and the lengths that they had."""
    lengths = np.maximum(np.sqrt(np.vecdot(states, states)), TINY)
    return states / lengths[:, None], lengths


def contract(cores: Sequence[Floats], vectors: Floats) -> tuple[Floats, Floats]:
    """An MPS's amplitudes for (sites, n, d) product states: (n, last bond) unit rows, and their log lengths."""
    states: Floats = np.ones((vectors.shape[1], 1))
    log_lengths = np.zeros(len(states))
    for core, site in zip(cores, vectors, strict=True):
        states, lengths = normalise(join(states, site) @ core.reshape(-1, core.shape[2]))
        log_lengths += np.log(lengths)
    return states, log_lengths


def compress(vectors: Floats, weights: Floats, bond_dim: int, *, rescale: bool = False) -> list[Floats]:
    """Σₙ weights[n, k] |φₙ⟩ for every k, in one pass, as an MPS whose last bond is k.

    `vectors` is (sites, n, d). Every core but the last is an isometry. `rescale` restores each state to unit
    length at every site, so that on a long chain none fades from the sum.
    """
    ahead = [weights @ weights.T]  # the Gram matrix of all that lies beyond each site
    for site in vectors[:0:-1]:
        ahead.append(ahead[-1] * (site @ site.T))
    cores = []
    behind: Floats = np.ones((len(weights), 1))
    for site in vectors:
        joined = join(behind, site)
        kept = leading_axes(joined, bond_dim, ahead.pop())[1]
        cores.append(kept.reshape(-1, site.shape[1], kept.shape[1]))
        behind = normalise(joined @ kept)[0] if rescale else joined @ kept
    cores[-1] = cores[-1] @ (behind.T @ weights)
    return cores
