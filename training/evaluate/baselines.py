"""The usual methods of chemometrics, for comparison with the product's models on the same folds."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from models.records.samples import Bools, Floats, Ints
from training.data.folds import subject_folds
from training.fit.principal import principal_components

# Given training rows, their labels and unseen rows, yields for each setting a call that fits and predicts.
# The rows are principal-component scores, whose variances sum to at most 1.
Settings = Iterator[Callable[[], Ints]]
Baseline = Callable[[Floats, Ints, Floats], Settings]
INNER_FOLDS = 3
COMPONENTS = 64  # no method here depends on the axes, and fewer columns make every fit several times faster


def _pls_da(rows: Floats, labels: Ints, unseen: Floats) -> Settings:
    """Components are nested, so one fit serves every count."""
    targets = np.eye(labels.max() + 1)[labels]
    model = PLSRegression(min(16, len(rows) - 1, rows.shape[1]), scale=False, tol=1e-4).fit(rows, targets)
    scores = model.transform(unseen)

    def predict(count: int) -> Ints:
        return np.asarray(
            (scores[:, :count] @ model.y_loadings_.T[:count] + targets.mean(axis=0)).argmax(axis=1)
        )

    return (partial(predict, count) for count in (3, 6, 10, 16))


def _pca_lda(rows: Floats, labels: Ints, unseen: Floats) -> Settings:
    for count in (5, 10, 20, 40, 60):
        yield partial(_fit, LinearDiscriminantAnalysis("lsqr"), rows[:, :count], labels, unseen[:, :count])


def _logistic(rows: Floats, labels: Ints, unseen: Floats) -> Settings:
    model = LogisticRegression(max_iter=100, tol=1e-3, warm_start=True)
    for strength in (1, 10, 100, 1000):
        yield partial(_fit, model.set_params(C=strength), rows, labels, unseen)


def _svm(rows: Floats, labels: Ints, unseen: Floats) -> Settings:
    squared = [euclidean_distances(part, rows, squared=True) for part in (rows, unseen)]
    for gamma in (0.03, 0.2, 1):
        kernel, unseen_kernel = (np.exp(-gamma * part) for part in squared)
        for strength in (1, 10, 100):
            yield partial(_fit, SVC(C=strength, kernel="precomputed"), kernel, labels, unseen_kernel)


def _mlp(rows: Floats, labels: Ints, unseen: Floats) -> Settings:
    scale = rows.shape[1] ** 0.5  # its first weights suit columns of unit variance
    for decay in (1, 10):
        model = MLPClassifier((32,), solver="lbfgs", alpha=decay, max_iter=30, random_state=0)
        yield partial(_fit, model, rows * scale, labels, unseen * scale)


BASELINES: dict[str, Baseline] = {
    "PLS-DA": _pls_da,
    "PCA-LDA": _pca_lda,
    "Logistic regression": _logistic,
    "RBF SVM": _svm,
    "MLP": _mlp,
}


def predict_with_each(
    baselines: Sequence[Baseline], seed: int, rows: Floats, labels: Ints, groups: Ints, unseen: Floats
) -> Ints:
    """(unseen, baselines), with -1 for a method that cannot be fitted to so few rows."""
    views, folds = _views(rows, unseen), subject_folds(labels, groups, seed, INNER_FOLDS)
    guesses = np.full((len(unseen), len(baselines)), -1)
    for at, baseline in enumerate(baselines):
        with suppress(ValueError, IndexError):  # scikit-learn's ways of saying so
            guesses[:, at] = _tune_and_predict(baseline, views, labels, folds)
    return guesses


def _views(rows: Floats, unseen: Floats) -> list[tuple[Floats, Floats]]:
    """The scores of both, on axes from `rows` alone: with columns as they are, and then standardised."""
    views = []
    spreads = rows.std(axis=0)
    for spread in (np.ones_like(spreads), np.where(spreads > 0, spreads, 1)):
        mean, _, axes = principal_components(rows / spread, COMPONENTS)
        axes = axes.astype(np.float64) / (np.linalg.norm(spreads / spread) or 1)
        views.append(((rows / spread - mean) @ axes, (unseen / spread - mean) @ axes))
    return views


def _tune_and_predict(
    baseline: Baseline, views: list[tuple[Floats, Floats]], labels: Ints, folds: Ints
) -> Ints:
    """With the setting and the view that do best on held-out subjects of the training rows."""

    def count_right(rows: Floats, held: Bools) -> list[int]:
        return [
            (predict() == labels[held]).sum() for predict in baseline(rows[~held], labels[~held], rows[held])
        ]

    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore")  # some settings of any grid converge slowly or meet collinear columns
        right = np.sum(
            [[count_right(rows, folds == fold) for rows, _ in views] for fold in np.unique(folds)], axis=0
        )
        view, setting = np.unravel_index(right.argmax(), right.shape)
        rows, unseen = views[view]
        return next(islice(baseline(rows, labels, unseen), int(setting), None))()


def _fit(model: Any, rows: Floats, labels: Ints, unseen: Floats) -> Ints:
    return np.asarray(model.fit(rows, labels).predict(unseen))
