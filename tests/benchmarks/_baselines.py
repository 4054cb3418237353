"""The usual methods of chemometrics, on every feature and fitted at length. The report's own are quicker."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from models.records.samples import Floats, Ints
from training.data.folds import subject_folds

# Given training rows, their labels and unseen rows, yields for each setting a call that fits and predicts.
Baseline = Callable[[Floats, Ints, Floats], Iterator[Callable[[], Ints]]]
INNER_FOLDS = 3


def _pls_da(rows: Floats, labels: Ints, unseen: Floats) -> Iterator[Callable[[], Ints]]:
    def predict(components: int) -> Ints:
        model = PLSRegression(min(components, len(rows) - 1, rows.shape[1]), scale=False, tol=1e-4)
        return np.asarray(model.fit(rows, np.eye(labels.max() + 1)[labels]).predict(unseen).argmax(axis=1))

    return (partial(predict, components) for components in (3, 6, 10, 16))


def _pca_lda(rows: Floats, labels: Ints, unseen: Floats) -> Iterator[Callable[[], Ints]]:
    pca = PCA(min(60, len(rows) - 1, rows.shape[1]), random_state=0).fit(rows)
    rows, unseen = pca.transform(rows), pca.transform(unseen)
    for count in (5, 10, 20, 40, 60):
        yield partial(_fit, LinearDiscriminantAnalysis(), rows[:, :count], labels, unseen[:, :count])


def _logistic(rows: Floats, labels: Ints, unseen: Floats) -> Iterator[Callable[[], Ints]]:
    for strength in (0.003, 0.03, 0.3, 3):
        yield partial(_fit, LogisticRegression(C=strength, max_iter=150), rows, labels, unseen)


def _svm(rows: Floats, labels: Ints, unseen: Floats) -> Iterator[Callable[[], Ints]]:
    squared = [euclidean_distances(part, rows, squared=True) / rows.shape[1] for part in (rows, unseen)]
    for gamma in (0.03, 0.2, 1):
        kernel, unseen_kernel = (np.exp(-gamma * part, dtype=np.float64) for part in squared)
        for strength in (1, 10, 100):
            yield partial(_fit, SVC(C=strength, kernel="precomputed"), kernel, labels, unseen_kernel)


def _mlp(rows: Floats, labels: Ints, unseen: Floats) -> Iterator[Callable[[], Ints]]:
    epochs = min(-(-60_000 // len(rows)), 200)
    for decay in (0.01, 1):
        model = MLPClassifier((64,), alpha=decay, learning_rate_init=0.002, max_iter=epochs, random_state=0)
        yield partial(_fit, model, rows, labels, unseen)


BASELINES: dict[str, Baseline] = {
    "PLS-DA": _pls_da,
    "PCA-LDA": _pca_lda,
    "Logistic regression": _logistic,
    "RBF SVM": _svm,
    "MLP": _mlp,
}


def tune_and_predict(
    baseline: Baseline, rows: Floats, labels: Ints, groups: Ints, unseen: Floats, seed: int = 0
) -> Ints:
    """Labels for `unseen`, from the setting and scaling that do best on other subjects of `rows`."""
    folds = subject_folds(labels, groups, seed, INNER_FOLDS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some settings of any grid converge slowly or meet collinear columns
        right = []
        for held in (folds == fold for fold in np.unique(folds)):
            settings = _settings(baseline, rows[~held], labels[~held], rows[held])
            right.append([(predict() == labels[held]).sum() for predict in settings])
        best = int(np.sum(right, axis=0).argmax())
        return next(islice(_settings(baseline, rows, labels, unseen), best, None))()


def _settings(baseline: Baseline, rows: Floats, labels: Ints, unseen: Floats) -> Iterator[Callable[[], Ints]]:
    """Every setting, with columns as they are and then standardised; either way their mean variance is 1."""
    for by_column in (False, True):
        scaler = StandardScaler(with_std=by_column).fit(rows)
        scaled = scaler.transform(rows)
        spread = scaled.std() or 1
        yield from baseline(scaled / spread, labels, scaler.transform(unseen) / spread)


def _fit(model: Any, rows: Floats, labels: Ints, unseen: Floats) -> Ints:
    return np.asarray(model.fit(rows, labels).predict(unseen))
