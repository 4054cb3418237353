"""The papers' methods as scikit-learn estimators, for researchers' own pipelines. See docs/python.md.

They always name a class. The input checks, thresholds and referrals belong to a bundle: see `training.api`.
"""

from collections.abc import Iterable
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from models.assays.filter.box_count import count_boxes
from models.assays.filter.deposit import CELLS
from models.assays.filter.features import used_tiles
from models.assays.filter.tiles import PAPER_GRID
from models.errors import naming
from models.records.samples import Floats, Ints
from training.filter_tools.masks import deposit_mask, find_mask, read_mask
from training.fit.spectrum import gtnc, ridge


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def _begin_fit(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Ints]:
        rows, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("fitting needs two or more classes, and there is only one class")
        return rows, labels

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(self._score_rows(validate_data(self, X, dtype=np.float64, reset=False)))

    def decision_function(self, X: ArrayLike) -> Floats:
        """(rows, classes) scores; with two classes, the second one's lead."""
        scores = self._scores(X)
        return np.asarray(scores[:, 1] - scores[:, 0]) if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        leaders = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[leaders])


class RidgeMpsClassifier(_Classifier):
    """Ridge regression on product states, compressed to one matrix product state: the default spectrum model.

    `whitening`, from 0 to 1, shrinks the directions in which a subject's spectra vary. The overlap of two states
    is about exp(-gamma * distance²). `alpha` is the ridge penalty, and `bond_dim` is χ.
    """

    def __init__(
        self,
        whitening: float = 0.4,
        gamma: float = 0.4,
        alpha: float = 0.3,
        bond_dim: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.whitening, self.gamma, self.alpha = whitening, gamma, alpha
        self.bond_dim, self.random_state = bond_dim, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Each class counts the same. With `groups`, the subject of each row, so does each subject in a class."""
        rows, labels = self._begin_fit(X, y)
        check_scalar(self.whitening, "whitening", (int, float), min_val=0, max_val=1)
        for name in ("gamma", "alpha"):
            check_scalar(getattr(self, name), name, (int, float), min_val=0, include_boundaries="neither")
        bond_dim = ridge.usual_bond_dim(len(self.classes_)) if self.bond_dim is None else self.bond_dim
        check_scalar(bond_dim, "bond_dim", Integral, min_val=1)
        check_consistent_length(rows, groups)
        subjects = np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1]
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        regression = ridge.Regression(rows, labels, subjects, len(self.classes_), seed)
        self.model_ = regression.model(ridge.Setting(self.whitening, self.gamma, self.alpha), bond_dim)
        return self

    def _score_rows(self, rows: Floats) -> Floats:
        return self.model_(rows)


class GtncClassifier(_Classifier):
    """Generative tensor network classification, with one site for each feature and one state for each class.

    `site_dim`, `theta` and `bond_dim` are the paper's d, θ and χ. The feature map needs values from 0 to 1, so
    the lowest and highest training values are mapped to those, and anything beyond is clipped.
    """

    def __init__(
        self, site_dim: int = gtnc.SITE_DIM, theta: float = gtnc.THETA, bond_dim: int = gtnc.BOND_DIM
    ) -> None:
        self.site_dim, self.theta, self.bond_dim = site_dim, theta, bond_dim

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = self._begin_fit(X, y)
        check_scalar(self.site_dim, "site_dim", Integral, min_val=2)
        check_scalar(self.theta, "theta", (int, float), min_val=0, include_boundaries="neither")
        check_scalar(self.bond_dim, "bond_dim", Integral, min_val=1)
        self.low_, self.span_ = rows.min(), np.ptp(rows) or 1.0
        self.model_ = gtnc.train_gtnc(self._scaled(rows), labels, self.site_dim, self.theta, self.bond_dim)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The Born probabilities, as shares of their sum. They are not calibrated."""
        return np.asarray(softmax(self._scores(X), axis=1))

    def _scaled(self, rows: Floats) -> Floats:
        return np.asarray(np.clip((rows - self.low_) / self.span_, 0, 1))

    def _score_rows(self, rows: Floats) -> Floats:
        return self.model_(self._scaled(rows))


class FractalTiles(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The box-counting dimension of each tile of a filter, row by row, without the corners outside the disc.

    It takes paths, or arrays of grey pixels. With `cropped` they show the upright disc alone, and with `masks`
    their non-zero pixels are the deposit. A photo with no filter in it raises InputError.
    """

    def __init__(self, grid: int = PAPER_GRID, cropped: bool = False, masks: bool = False) -> None:
        self.grid, self.cropped, self.masks = grid, cropped, masks

    def fit(self, X: object, y: object = None) -> Self:
        return self  # there is nothing to learn

    def transform(self, X: Iterable[str | PathLike[str] | ArrayLike]) -> Floats:
        if isinstance(X, str | PathLike):
            raise ValueError("give a list of pictures, even if there is only one")
        used, rows = self._used_tiles(), []
        for at, picture in enumerate(X):
            if isinstance(picture, str | PathLike):
                mask = read_mask(Path(picture)) if self.masks else find_mask(Path(picture), self.cropped)
            elif (pixels := np.asarray(picture)).ndim != 2 or not (
                self.masks or pixels.dtype in ("u1", "u2")
            ):
                raise ValueError(
                    f"picture {at} must be a path, or a (height, width) array of uint8 or uint16"
                )
            else:
                with naming(f"picture {at}"):
                    mask = pixels != 0 if self.masks else deposit_mask(pixels, self.cropped)
            rows.append(count_boxes(mask, self.grid).dimensions()[used])
        return np.array(rows)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array([f"r{row}c{column}" for row, column in np.argwhere(self._used_tiles()) + 1], object)

    def _used_tiles(self) -> NDArray[np.bool_]:
        if self.grid < 1 or CELLS % self.grid:
            raise ValueError(f"grid must divide {CELLS}, and {self.grid} does not")
        return used_tiles(self.grid)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags
