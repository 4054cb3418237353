"""Product states, and matrix product states (MPS) made from sums of them."""

from math import comb

import numpy as np

from models.samples import Floats


def site_vectors(angles: Floats, site_dim: int) -> Floats:
    """The paper's feature map (Eq. 2): each angle becomes a unit vector, along a new last axis."""
    powers = np.arange(site_dim)
    weights = np.sqrt([comb(site_dim - 1, power) for power in range(site_dim)])
    return np.asarray(
        weights * np.cos(angles)[..., None] ** powers[::-1] * np.sin(angles)[..., None] ** powers
    )


def overlaps(left: Floats, right: Floats, site_dim: int) -> Floats:
    """⟨φ|φ'⟩ = Π cos(Δangle)^(d-1) for each pair of rows of angles: (n, sites), (m, sites) -> (n, m)."""
    product = np.ones((len(left), len(right)))
    # Four sites at a time are a 16-vector, which makes this a few matrix products and no pairwise cosines.
    for start in range(0, left.shape[1], 4):
        product *= _joint_state(left[:, start : start + 4]) @ _joint_state(right[:, start : start + 4]).T
    return product ** (site_dim - 1)


def _joint_state(angles: Floats) -> Floats:
    state = np.ones((len(angles), 1))
    for angle in angles.T:
        state = np.hstack([state * np.cos(angle)[:, None], state * np.sin(angle)[:, None]])
    return state


def compress(vectors: Floats, weights: Floats, bond_dim: int) -> tuple[Floats, Floats]:
    """Σₙ weights[n, k] |φₙ⟩ for every class k, as one MPS whose last bond carries the class.

    `vectors` is (sites, n, d). Returns cores (sites, χ, d, χ), entered at index 0, and a (χ, classes) head.
    """
    sites, count, site_dim = vectors.shape
    ahead = [weights @ weights.T]  # the Gram matrix of all that lies beyond each site
    for site in vectors[:0:-1]:
        ahead.append(ahead[-1] * (site @ site.T))
    cores = np.zeros((sites, bond_dim, site_dim, bond_dim))
    behind = np.eye(1, bond_dim).repeat(count, axis=0)
    for core, site in zip(cores, vectors, strict=True):
        joined = (behind[:, :, None] * site[:, None]).reshape(count, -1)
        kept = np.linalg.eigh(joined.T @ ahead.pop() @ joined)[1][:, -bond_dim:]
        core[:] = kept.reshape(core.shape)
        behind = joined @ kept
    return cores, behind.T @ weights
