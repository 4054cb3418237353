"""The default method: an SVM on the directions that tell classes apart, tuned on held-out subjects."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from sklearn.svm import SVC

from models.assays.filter.features import GRIDS, SHARE_GRID, pattern_blocks, used_tiles
from models.records.samples import Floats, Ints
from training.fit.filter.discriminants import plain_axes
from training.fit.filter.machine import Machine
from training.fit.filter.maps import map_axes
from training.fit.principal import leading_axes

_SPECK_BLOCKS = {"grain": 1.0, "dimensions": 0.2}
_STAIN_BLOCKS = {"tone": 1.0, "dimensions": 0.1}
_OUTLINE_BLUR = 0.13  # in disc radii
_COMPONENTS_WEIGHT = 0.5
_STRENGTH = 3.0  # the SVM's C. A soft margin rests on many filters, not on the few that noise put nearest

_LEAST_GAIN = 0.005  # in hinge loss, for a change of settings

_KnownAxes = dict[tuple[str, float], tuple[slice, Floats]]  # by block and shrinkage, for one set of tests


@dataclass(frozen=True)
class Settings:
    blocks: Mapping[str, float]  # the weight of each kind of feature; empty if the rows are of one kind
    shrinkage: float = 0.5  # of the dimensions' within-class covariance towards a sphere
    components: int = 0  # principal components kept beside the discriminants

    def for_card(self) -> dict[str, float]:
        weights = {f"{name} weight": weight for name, weight in self.blocks.items()}
        return weights | {"shrinkage": self.shrinkage, "components": self.components}


def tune(versions: Floats, labels: Ints, folds: Ints, speckled: bool | None) -> tuple[Settings, Floats]:
    """Starts from what suits the deposit, and takes each change that held-out subjects clearly favour.

    Returns the settings, and their `out_of_fold` scores. `speckled` is None for rows that are tile dimensions alone.
    """
    known: dict[int, _KnownAxes] = defaultdict(dict)  # by fold

    def score(settings: Settings) -> tuple[Floats, Floats]:
        scores = out_of_fold(
            lambda fold: fit_default(
                versions[:, folds != fold], labels[folds != fold], settings, known[fold]
            ),
            versions,
            folds,
        )
        return scores, np.clip(0.5 - scores[:, np.arange(len(labels)), labels], 0, 1).mean(axis=0)

    first, second = (_SPECK_BLOCKS, _STAIN_BLOCKS) if speckled else (_STAIN_BLOCKS, _SPECK_BLOCKS)
    best = Settings({} if speckled is None else first)
    scores, least = score(best)

    def consider(trial: Settings) -> None:
        nonlocal best, scores, least
        if least.mean() <= _LEAST_GAIN:  # there is not that much to gain
            return
        trial_scores, loss = score(trial)
        gain = least - loss
        if gain.mean() > _LEAST_GAIN + 1.5 * gain.std() / np.sqrt(len(gain)):
            best, scores, least = trial, trial_scores, loss

    for blocks in () if speckled is None else (second, {"dimensions": 1.0}):
        consider(replace(best, blocks=blocks))
    consider(replace(best, components=8))
    if len(best.blocks) <= 1:  # otherwise the dimensions count for too little
        consider(replace(best, shrinkage=0.1))
        consider(replace(best, shrinkage=0.85))
    return best, scores


def out_of_fold(fit_without: Callable[[int], Machine], versions: Floats, folds: Ints) -> Floats:
    """(versions, tests, classes)."""
    parts = []
    for fold in np.unique(folds).tolist():
        held = versions[:, folds == fold]
        parts.append(fit_without(fold).score_rows(np.concatenate(held)).reshape(*held.shape[:2], -1))
    return np.concatenate(parts, axis=1)[:, np.argsort(np.argsort(folds, kind="stable"))]


def outline(rows: Floats, settings: Settings) -> Floats:
    """(the outline's width, inputs): the blocks in use, each with its weight's share of the spread."""
    if not settings.blocks:
        return np.eye(rows.shape[1])
    parts = [
        _scaled(
            rows, pattern_blocks()[name], _coarse_first() if name == "dimensions" else _smoother(), weight
        )
        for name, weight in settings.blocks.items()
    ]
    return np.hstack(parts)[: pattern_blocks()["dimensions"].stop]


def fit_default(
    versions: Floats, labels: Ints, settings: Settings, known: _KnownAxes | None = None
) -> Machine:
    """`versions` is as in training.fit.filter.discriminants. `known` keeps the costly axes between calls."""
    rows, centre = versions[0], versions[0].mean(axis=0)
    known = {} if known is None else known
    for name in settings.blocks:
        if (name, settings.shrinkage) not in known:
            known[name, settings.shrinkage] = _block_axes(versions, labels, name, settings.shrinkage)
    parts = [
        _scaled(rows, *known[name, settings.shrinkage], weight) for name, weight in settings.blocks.items()
    ] or [_scaled(rows, slice(None), plain_axes(versions, labels, settings.shrinkage), 1)]
    if settings.components:
        weights = outline(rows, settings)
        place = slice(len(weights))
        leading = leading_axes((rows - centre)[:, place] @ weights, settings.components)[1]
        parts.append(_scaled(rows, place, weights @ leading, _COMPONENTS_WEIGHT))
    projection = np.hstack(parts)
    inputs = versions @ projection.astype(versions.dtype) - centre @ projection
    gamma = 0.5 / max(inputs[0].var(axis=0).sum(), 1e-9)
    svc = SVC(
        C=_STRENGTH / len(versions), gamma=gamma, class_weight="balanced", decision_function_shape="ovo"
    )
    svc.fit(np.concatenate(inputs), np.tile(labels, len(versions)))
    return Machine(centre, projection, svc, by_votes=False)


def _block_axes(versions: Floats, labels: Ints, name: str, shrinkage: float) -> tuple[slice, Floats]:
    """The part of the rows that a block is judged on, and its discriminants."""
    if name == "dimensions":
        place, mix = pattern_blocks()[name], _coarse_first()
        return place, mix @ plain_axes(versions[..., place] @ mix, labels, shrinkage)
    place = pattern_blocks()[f"fine {name}"]
    return place, map_axes(versions[..., place], labels)


def _scaled(rows: Floats, place: slice, axes: Floats, weight: float) -> Floats:
    """(width, axes): the axes of one part of the rows, along which those then spread by `weight` in all."""
    whole = np.zeros((rows.shape[1], axes.shape[1]))
    whole[place] = axes * weight / np.sqrt((rows[:, place] @ axes).var(axis=0).sum() + 1e-12)
    return whole


def _coarse_first() -> Floats:
    """A large tile's dimension is less noisy, and there are fewer of them."""
    return np.diag(np.concatenate([np.full(used_tiles(grid).sum(), 1 / grid) for grid in GRIDS]))


def _smoother() -> Floats:
    places = np.argwhere(used_tiles(SHARE_GRID)) * (2 / SHARE_GRID)
    return np.asarray(np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / (2 * _OUTLINE_BLUR**2)))
