"""Summing up the training filters for models.assays.filter.screen, and for the explanation's reference."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter

from models.assays.filter.recipe import FilterRecipe
from models.assays.filter.screen import novelty, smudge_excess
from models.assays.recipe import Arrays
from models.records.samples import Floats, Ints
from training.fit.filter.discriminants import whitener

# The limits rest on quantiles, so that a few spoilt filters in a cohort do not widen them.
_USUAL = 0.95
_NOVELTY_MARGIN = 1.6
_DOSE_MARGINS = (0.25, 3.5)  # half or double the dose must pass
_DIMENSION_MARGINS = (-0.3, 0.3)  # likewise, for the mean of a table's row
_PATCH_MARGINS = (0.14, 0.07, 0.1, 0.08)  # optical depth, in the order of the "patches" measure
_SHARPNESS_MARGIN = 0.6
_CLIPPED_MARGIN = (1.25, 0.05)  # factor and offset, on the share of the filter that is pure white
_DARKEST_MARGINS = ((1.35, 0.02), (0.7, 0.3))  # likewise, on the darkest level; the lower of the two holds
_SURE_LOG_ODDS = np.log(19)  # 95% confidence


def is_speckled(photos: Sequence[Arrays]) -> bool:
    """Whether paper shows between the specks, so that they can be counted whatever the light."""
    return bool(np.mean([photo["speckled"] for photo in photos]) > 0.5)


def photo_limits(photos: Sequence[Arrays], labels: Ints, folds: Ints, recipe: FilterRecipe) -> Arrays:
    values = {name: np.stack([photo[name] for photo in photos]) for name in photos[0] if name != "flow_l_min"}
    kind = 0 if is_speckled(photos) else 1
    usual = np.median(values["dose"][:, kind])
    doses = values["dose"][:, kind] / usual
    darkest = np.median(values["darkest"])
    always_white = np.median(values["clipped"]) > recipe.limits.mostly_clipped
    limits = {
        "dose_kind": kind,
        "dose": usual,
        "low_dose": np.quantile(doses, 1 - _USUAL),
        "dose_range": np.quantile(doses, [1 - _USUAL, _USUAL]) * _DOSE_MARGINS,
        "doubled_dose": max(np.median(values["doubled_dose"][:, kind] / values["dose"][:, kind]), 1.2),
        "blur": max(np.quantile(values["blur"], _USUAL), 1e-4),
        # Noise and compression change a deposit's sharpness, so it is judged only where there is no rim.
        "min_sharpness": _SHARPNESS_MARGIN * np.quantile(values["sharpness"], 1 - _USUAL)
        if recipe.cropped
        else 0.0,
        # Specks are counted on white paper too, but the lighter parts of a stain are lost in it.
        "max_clipped": np.polyval(_CLIPPED_MARGIN, np.quantile(values["clipped"], _USUAL)) if kind else 1.0,
        "max_darkest": 1.0 if always_white else min(np.polyval(line, darkest) for line in _DARKEST_MARGINS),
    }
    patches, excesses = np.stack([values["patches"], values["doubled_patches"]], axis=1), []
    for fold in np.unique(folds):
        seen = limits | {"patches": _envelope(patches[folds != fold], labels[folds != fold])}
        excesses += [
            smudge_excess(seen, recipe.limits, photos[at]).max(axis=(1, 2))
            for at in np.flatnonzero(folds == fold).tolist()
        ]
    margins = np.maximum(np.quantile(excesses, _USUAL, axis=0), 0) * 2 + _PATCH_MARGINS
    return limits | {"patches": _envelope(patches, labels), "patch_margins": margins}


def novelty_limits(versions: Floats, weights: Floats, folds: Ints) -> tuple[Arrays, Floats]:
    """The limits, and each filter's held-out distance as a share of them.

    `versions` is as in training.fit.filter.discriminants, and `weights` are from `tuning.outline`.
    """
    versions = versions[..., : len(weights)]

    def gate(seen: Floats) -> Arrays:
        centre = seen[0].mean(axis=0)
        values = (seen - centre) @ weights
        whiten = weights @ whitener(values[0], values[1:] - values[0], shrinkage=0.5)
        return {"centre": centre, "whiten": whiten.astype(np.float32)}

    distances = np.empty(versions.shape[:2])
    for fold in np.unique(folds):
        distances[:, folds == fold] = novelty(gate(versions[:, folds != fold]), versions[:, folds == fold])
    measured, *variants = np.quantile(distances, _USUAL, axis=1)
    limit = max(_NOVELTY_MARGIN * measured, *variants, 1e-6)
    return {**gate(versions), "max_novelty": np.array(limit)}, distances[0] / limit


def low_dose_margin(scores: Floats, labels: Ints) -> dict[str, float]:
    """From the true class's lead over its closest rival. See `screen.low_dose_doubt`."""
    is_true = labels[:, None] == np.arange(scores.shape[1])
    lead = scores[is_true] - np.where(is_true, -np.inf, scores).max(axis=1)
    # Between Gaussians at ±μ, a lead L has log-odds 2μL / variance.
    scale = _SURE_LOG_ODDS / (2 * max(float(lead.mean()), 1e-6))
    return {"doubt_scale": scale, "doubt_power": 1.0, "lead_spread": float(lead.std())}


def mean_dimension_range(dimensions: Floats) -> Floats:
    return np.asarray(np.quantile(dimensions.mean(axis=1), [1 - _USUAL, _USUAL]) + _DIMENSION_MARGINS)


def reference(dimensions: Floats, labels: Ints, healthy: int | None) -> Arrays:
    chosen = dimensions if healthy is None else dimensions[labels == healthy]
    return {
        "reference": chosen.mean(axis=0),
        "reference_spread": (chosen - chosen.mean(axis=1, keepdims=True)).std(axis=0) + 0.01,
        "reference_is_healthy": np.array(healthy is not None),
    }


def _envelope(patches: Floats, labels: Ints) -> Floats:
    """How dark any class usually gets at each place, or to some degree beside it."""
    darkest = np.max(
        [np.quantile(patches[labels == label], 0.9, axis=0) for label in np.unique(labels)], axis=0
    )
    return np.asarray(np.maximum((darkest + maximum_filter(darkest, 3, axes=(2, 3))) / 2, 0))
