"""Against brute force: on a short chain, a state is simply a vector."""

from functools import reduce
from math import comb, cos, pi, sin, sqrt

import numpy as np
import pytest

from models.analysis.runtime import Graph
from training.fit.spectrum import gtnc, ridge
from training.fit.spectrum.graphs import gtnc_graph, ridge_graph
from training.fit.spectrum.states import compress, contract, join, overlaps, site_vectors


def product_states(vectors):
    return np.array([reduce(np.kron, state) for state in vectors.transpose(1, 0, 2)])


def dense(cores):
    return reduce(lambda left, core: np.tensordot(left, core, 1), cores).reshape(-1, cores[-1].shape[2])


def random_rows(count, sites):
    return np.random.default_rng(0).random((count, sites))


def loss(state, vectors):
    """Eq. 7."""
    return -np.log((product_states(vectors) @ state.ravel()) ** 2 / (state**2).sum()).mean()


@pytest.mark.parametrize(("d", "theta"), [(2, 1), (6, 1.5)])
def test_feature_map_is_the_papers(d, theta):
    angle = theta * pi / 2 * 0.8
    expected = [
        sqrt(comb(d - 1, s - 1)) * cos(angle) ** (d - s) * sin(angle) ** (s - 1) for s in range(1, d + 1)
    ]
    assert gtnc.feature_map(np.array([[0.8]]), d, theta).ravel() == pytest.approx(expected)


@pytest.mark.parametrize("d", [2, 3, 4])
def test_overlaps_are_inner_products(d):
    angles = 3 * random_rows(70, 5)
    states = product_states(site_vectors(angles.T, d))
    assert overlaps(angles, angles[:4], d) == pytest.approx(states @ states[:4].T)
    assert overlaps(angles, angles[:4], d, np.float32) == pytest.approx(states @ states[:4].T, abs=2e-6)


def test_overlaps_do_not_underflow_on_a_long_chain():
    overlap = overlaps(np.zeros((1, 400)), np.ones((1, 400)), 2)
    assert np.log(overlap.item()) == pytest.approx(400 * np.log(np.cos(1)))


def test_compression_is_exact_when_the_bond_is_wide_enough():
    vectors, weights = site_vectors(random_rows(6, 5).T, 3), random_rows(6, 2) - 0.5
    assert dense(compress(vectors, weights, 6)) == pytest.approx(product_states(vectors).T @ weights)


def test_compression_is_near_the_best_that_the_bond_allows():
    vectors, weights = site_vectors(random_rows(30, 6).T, 3), random_rows(30, 2) - 0.5
    exact = product_states(vectors).T @ weights
    # Oseledets's bound for truncating at each cut in turn.
    discarded = [(np.linalg.svdvals(exact.reshape(3**cut, -1))[4:] ** 2).sum() for cut in range(1, 7)]
    assert max(discarded) <= ((dense(compress(vectors, weights, 4)) - exact) ** 2).sum() <= sum(discarded)


@pytest.mark.parametrize(("d", "bond_dim"), [(2, 1), (3, 4), (6, 16)])
def test_gtnc_and_its_graph_give_born_probabilities(d, bond_dim):
    rows, labels = random_rows(20, 5), np.arange(20) % 2
    model = gtnc.train_gtnc(rows[:14], labels[:14], d, 1.5, bond_dim)
    states = np.hstack([dense(cores) for cores in model.states])
    assert np.linalg.norm(states, axis=0) == pytest.approx(1)
    expected = (product_states(gtnc.feature_map(rows, d, 1.5)) @ states) ** 2
    assert np.exp(model(rows)) == pytest.approx(expected)
    assert np.exp(Graph(gtnc_graph(model)).score_rows(rows)) == pytest.approx(expected, abs=1e-5)


def test_gradient_matches_finite_differences():
    vectors = gtnc.feature_map(random_rows(9, 5), 3, 1.0)
    cores = gtnc.train_state(vectors, 3, sweeps=0)  # the last core holds the norm
    # Move the norm to the middle, where a core has environments on both sides.
    for at in (4, 3):
        isometry, triangle = np.linalg.qr(cores[at].reshape(len(cores[at]), -1).T)
        cores[at], cores[at - 1] = isometry.T.reshape(-1, *cores[at].shape[1:]), cores[at - 1] @ triangle.T
    left = join(contract(cores[:2], vectors[:2])[0], vectors[2])
    right = contract([core.T for core in cores[:2:-1]], vectors[:2:-1])[0]
    gradient, _ = gtnc.loss_gradient(cores[2].reshape(-1, cores[2].shape[2]), left, right)

    def loss_with(change):
        return loss(dense([*cores[:2], cores[2] + change.reshape(cores[2].shape), *cores[3:]]), vectors)

    differences = [(loss_with(step) - loss_with(-step)) / 2e-6 for step in 1e-6 * np.eye(cores[2].size)]
    assert np.abs(differences).max() > 0.01
    assert gradient.ravel() == pytest.approx(differences, abs=1e-6)


def test_every_sweep_lowers_the_loss():
    vectors = gtnc.feature_map(random_rows(150, 6), 3, 1.0)
    losses = [loss(dense(gtnc.train_state(vectors, 3, sweeps, tolerance=0)), vectors) for sweeps in range(5)]
    assert (np.diff(losses) < 0).all()


def test_orthogonal_samples_share_the_probability_evenly():
    rows = np.array([[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 0, 1.0]])
    model = gtnc.train_gtnc(rows, np.zeros(4, int), 2, 1.0, 2)
    assert np.exp(model(rows[2:])).ravel() == pytest.approx([0.75, 0.25], abs=0.02)


def test_gtnc_stays_finite_on_junk():
    rows = 0.1 * random_rows(6, 1000)
    model = gtnc.train_gtnc(rows, np.arange(6) % 2, 6, 1.5, 3)
    junk = np.vstack([random_rows(2, 1000), np.ones(1000), np.full(1000, 2 / 3)])
    scores = Graph(gtnc_graph(model)).score_rows(junk)
    assert np.isfinite(scores).all()
    assert scores.max() < -1000  # far below what a float64 holds


@pytest.mark.parametrize("sites", [3, 4])
@pytest.mark.parametrize("count", [60, 600], ids=["every row a landmark", "more rows than landmarks"])
def test_ridge_mps_is_kernel_ridge_regression(count, sites):
    from sklearn.kernel_ridge import KernelRidge

    rows = random_rows(count + 20, sites)
    labels = (rows[:count, :3] ** 2 * (1, 1, 0.6)).argmax(axis=1)
    groups = np.arange(count) // 2
    setting = ridge.Setting(whitening=1, gamma=1, ridge=0.3)
    regression = ridge.Regression(rows[:count], labels, groups, 3, seed=0)
    model = regression.model(setting, bond_dim=27)

    states = product_states(site_vectors(model.encode(rows).T, ridge.SITE_DIM))
    reference = KernelRidge(alpha=0.3).fit(
        states[:count], np.eye(3)[labels] - 1 / 3, ridge.fair_weights(labels, groups)
    )
    expected = pytest.approx(reference.predict(states[count:]), abs=1e-3)
    assert regression.predict([setting], rows[count:])[0] == expected
    assert model(rows[count:]) == expected
    assert Graph(ridge_graph(model)).score_rows(rows[count:]) == expected
