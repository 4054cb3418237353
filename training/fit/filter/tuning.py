"""The default method: an SVM on the directions that tell classes apart, tuned on held-out subjects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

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

Fitter = Callable[[Floats, Ints], Machine]


@dataclass(frozen=True)
class Settings:
    blocks: Mapping[str, float]  # the weight of each kind of feature; empty if the rows are of one kind
    shrinkage: float = 0.5  # of the dimensions' within-class covariance towards a sphere
    components: int = 0  # principal components kept beside the discriminants

    def for_card(self) -> dict[str, float]:
        weights = {f"{name} weight": weight for name, weight in self.blocks.items()}
        return weights | {"shrinkage": self.shrinkage, "components": self.components}


def tune(versions: Floats, labels: Ints, folds: Ints, speckled: bool | None) -> Settings:
    """Starts from what suits the deposit, and takes each change that held-out subjects clearly favour.

    `speckled` is None for rows that are tile dimensions alone.
    """

    def losses(settings: Settings) -> Floats:
        scores = out_of_fold(partial(fit_default, settings=settings), versions, labels, folds)
        return np.asarray(np.clip(0.5 - scores[:, np.arange(len(labels)), labels], 0, 1).mean(axis=0))

    first, second = (_SPECK_BLOCKS, _STAIN_BLOCKS) if speckled else (_STAIN_BLOCKS, _SPECK_BLOCKS)
    best = Settings({} if speckled is None else first)
    least = losses(best)

    def consider(trial: Settings) -> None:
        nonlocal best, least
        gain = least - (loss := losses(trial))
        if gain.mean() > 0.005 + 1.5 * gain.std() / np.sqrt(len(gain)):
            best, least = trial, loss

    for blocks in () if speckled is None else (second, {"dimensions": 1.0}):
        consider(replace(best, blocks=blocks))
    consider(replace(best, components=8))
    if len(best.blocks) <= 1:  # otherwise the dimensions count for too little
        consider(replace(best, shrinkage=0.1))
        consider(replace(best, shrinkage=0.85))
    return best


def out_of_fold(fit: Fitter, versions: Floats, labels: Ints, folds: Ints) -> Floats:
    """(versions, tests, classes)."""
    scores = np.empty((*versions.shape[:2], labels.max() + 1))
    for fold in np.unique(folds):
        machine = fit(versions[:, folds != fold], labels[folds != fold])
        scores[:, folds == fold] = [machine.score_rows(rows) for rows in versions[:, folds == fold]]
    return scores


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


def fit_default(versions: Floats, labels: Ints, settings: Settings) -> Machine:
    """`versions` is as in training.fit.filter.discriminants."""
    rows, centre = versions[0], versions[0].mean(axis=0)
    parts = [
        _scaled(rows, *_block_axes(versions, labels, name, settings.shrinkage), weight)
        for name, weight in settings.blocks.items()
    ] or [_scaled(rows, slice(None), plain_axes(versions, labels, settings.shrinkage), 1)]
    if settings.components:
        weights = outline(rows, settings)
        place = slice(len(weights))
        leading = leading_axes((rows - centre)[:, place] @ weights, settings.components)[1]
        parts.append(_scaled(rows, place, weights @ leading, _COMPONENTS_WEIGHT))
    projection = np.hstack(parts)
    inputs = (versions - centre) @ projection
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
