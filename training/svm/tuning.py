"""The default method: an SVM on the directions that tell classes apart, tuned on held-out subjects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import SVC

from models.filter.features import GRIDS, SHARE_GRID, pattern_blocks, used_tiles
from models.samples import Floats, Ints
from training.svm.discriminants import blur, map_axes, plain_axes
from training.svm.machine import Machine

_SPECK_BLOCKS = {"grain": 1.0, "dimensions": 0.2}
_STAIN_BLOCKS = {"tone": 1.0, "dimensions": 0.1}
_OUTLINE_GRID, _OUTLINE_BLUR = 8, 0.13  # in disc radii
_COMPONENTS_WEIGHT = 0.5

Fitter = Callable[[Floats, Ints], Machine]


@dataclass(frozen=True)
class Settings:
    blocks: Mapping[str, float]  # the weight of each kind of feature; empty if the rows are of one kind
    shrinkage: float = 0.5  # of the dimensions' within-class covariance towards a sphere
    components: int = 0  # principal components kept beside the discriminants


def tune(versions: Floats, labels: Ints, folds: Ints, speckled: bool | None) -> Settings:
    """Starts from what suits the deposit, and takes each change that held-out subjects clearly favour.

    `speckled` is None for rows that are tile dimensions alone.
    """

    def losses(settings: Settings) -> Floats:
        scores = out_of_fold(partial(fit_default, settings=settings), versions, labels, folds)
        return np.asarray(np.clip(0.5 - scores[:, np.arange(len(labels)), labels], 0, 1).mean(axis=0))

    changes: list[dict[str, Any]] = [{"components": 8}, {"shrinkage": 0.1}, {"shrinkage": 0.85}]
    best = Settings({})
    if speckled is not None:
        first, second = (_SPECK_BLOCKS, _STAIN_BLOCKS) if speckled else (_STAIN_BLOCKS, _SPECK_BLOCKS)
        best = Settings(first)
        changes = [{"blocks": second}, {"blocks": {"dimensions": 1.0}}, *changes]
    least = losses(best)
    for change in changes:
        if "shrinkage" in change and len(best.blocks) > 1:  # the dimensions count for too little
            continue
        trial = losses(replace(best, **change))
        gain = least - trial
        if gain.mean() > 0.005 + 1.5 * gain.std() / np.sqrt(len(gain)):
            best, least = replace(best, **change), trial
    return best


def out_of_fold(fit: Fitter, versions: Floats, labels: Ints, folds: Ints) -> Floats:
    """(versions, tests, classes)."""
    scores = np.empty((*versions.shape[:2], labels.max() + 1))
    for fold in np.unique(folds):
        machine = fit(versions[:, folds != fold], labels[folds != fold])
        scores[:, folds == fold] = [machine.score_rows(rows) for rows in versions[:, folds == fold]]
    return scores


def outline(rows: Floats, settings: Settings) -> Floats:
    """(width, inputs): the blocks in use, without their fine detail, each with its weight's share of the spread."""
    return np.hstack(
        [
            _scaled(rows, place, _coarse_first() if name == "dimensions" else _coarse_map(), weight)
            for name, place, weight in _blocks(settings)
        ]
        or [np.eye(rows.shape[1])]
    )


def fit_default(versions: Floats, labels: Ints, settings: Settings) -> Machine:
    """`versions` is (1 + variants, tests, width), with the tests as they were measured first."""
    rows, centre = versions[0], versions[0].mean(axis=0)
    parts = []
    for name, place, weight in _blocks(settings):
        if name == "dimensions":
            mix = _coarse_first()
            axes: Floats = mix @ plain_axes(versions[..., place] @ mix, labels, settings.shrinkage)
        else:
            axes = map_axes(versions[..., place], labels, SHARE_GRID)
        parts.append(_scaled(rows, place, axes, weight))
    parts = parts or [_scaled(rows, slice(None), plain_axes(versions, labels, settings.shrinkage), 1)]
    if settings.components:
        coarse = outline(rows, settings)
        leading = np.linalg.eigh(np.cov(rows @ coarse, rowvar=False))[1][:, -settings.components :]
        parts.append(_scaled(rows, slice(None), coarse @ leading, _COMPONENTS_WEIGHT))
    projection = np.hstack(parts)
    inputs = (versions - centre) @ projection
    gamma = 0.5 / max(inputs[0].var(axis=0).sum(), 1e-9)
    svc = SVC(C=10 / len(versions), gamma=gamma, class_weight="balanced", decision_function_shape="ovo")
    svc.fit(np.concatenate(inputs), np.tile(labels, len(versions)))
    return Machine(centre, projection, svc, by_votes=False)


def _blocks(settings: Settings) -> list[tuple[str, slice, float]]:
    return [(name, pattern_blocks()[name], weight) for name, weight in settings.blocks.items()]


def _scaled(rows: Floats, place: slice, axes: Floats, weight: float) -> Floats:
    """(width, axes): the axes of one part of the rows, along which those then spread by `weight` in all."""
    whole = np.zeros((rows.shape[1], axes.shape[1]))
    whole[place] = axes * weight / np.sqrt((rows[:, place] @ axes).var(axis=0).sum() + 1e-12)
    return whole


def _coarse_first() -> Floats:
    """A large tile's dimension is less noisy, and there are fewer of them."""
    return np.diag(np.concatenate([np.full(used_tiles(grid).sum(), 1 / grid) for grid in GRIDS]))


def _coarse_map() -> Floats:
    return blur(SHARE_GRID, _OUTLINE_BLUR, _OUTLINE_GRID).T
