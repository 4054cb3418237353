"""What a bundle keeps of the training spectra for its checks and explanations. No array is a subject's."""

from collections.abc import Callable

import numpy as np

from models.assays.recipe import Arrays
from models.assays.spectrum.alignment import MAX_ERROR_CM1
from models.assays.spectrum.familiarity import distances
from models.records.samples import Bools, Floats, Ints
from training.fit.principal import Components

_COMPONENTS = 12


def summarise(
    rows: Floats,
    quality: Floats,
    labels: Ints,
    groups: Ints,
    folds: Ints,
    scores: Floats,
    components: Callable[[Bools], Components],
) -> tuple[Arrays, Floats]:
    """The arrays, and each row's held-out distance as a share of its limit.

    `scores` are the model's for `rows`; `quality` is as in models.assays.spectrum.preprocess.Processed.

    `components` gives those of the chosen rows.
    """

    def span(chosen: Bools) -> dict[str, Floats]:
        mean, variances, axes = components(chosen)
        count = max(min(_COMPONENTS, chosen.sum() // 4), 1)
        return {
            "mean": mean,
            "components": axes[:, :count],
            "spreads": np.sqrt(np.maximum(variances[:count], 1e-9)),
        }

    # New subjects lie further out than those the components were fitted to, so limits come from held-out ones.
    held_out = np.empty((len(rows), 3))
    for fold in range(folds.max() + 1):
        held_out[folds == fold] = distances(span(folds != fold), rows[folds == fold])
    signal, signal_to_noise, level_share, error_cm1 = quality.T
    arrays = span(np.ones(len(rows), bool))
    arrays["sketch"] = _sketch(rows - arrays["mean"], scores)
    usual = _extreme(held_out, labels) + 1e-3
    # An unrelated spectrum leaves nearly its whole length as residual. The nearer the cohort comes to that,
    # the less margin there is to give; but a few subjects show little of how others will vary.
    least_margin = 1 + min(max(0.1, 5 / len(np.unique(groups))), 0.5)
    unrelated = np.median(np.linalg.norm(rows - rows.mean(axis=1, keepdims=True), axis=1))
    margins = np.clip((unrelated / usual) ** 0.25, least_margin, 1.5)
    margins[1] = 1.5  # within the span, no length is the most that a spectrum can have
    arrays["max_distances"] = usual * margins
    arrays["max_axis_error_cm1"] = np.maximum(1.2 * _extreme(error_cm1, labels), MAX_ERROR_CM1)
    arrays["max_level_share"] = _extreme(level_share, labels) + 0.15
    arrays["min_signal_to_noise"] = -_extreme(-signal_to_noise, labels) / 2
    stored = {name: np.asarray(values, np.float32) for name, values in arrays.items()} | {
        "min_signal": np.asarray(-_extreme(-signal, labels) / 8)  # in the user's units, which may be any
    }
    return stored, (held_out / arrays["max_distances"]).max(axis=1)


def _extreme(values: Floats, labels: Ints) -> Floats:
    """The 99th percentile; or a class's own 90th if higher, so that a rare class is never the outlier."""
    by_class = [np.quantile(values[labels == label], 0.9, axis=0) for label in range(labels.max() + 1)]
    return np.asarray(np.max([np.quantile(values, 0.99, axis=0), *by_class], axis=0))


def _sketch(centred: Floats, scores: Floats) -> Floats:
    """(classes, bins): the linear model nearest to each class's margin over the others."""
    scatter = centred.T @ centred
    scatter += np.eye(len(scatter)) * (0.3 * np.trace(scatter) / len(scatter) + 1e-9)
    return np.linalg.solve(scatter, centred.T @ (scores - scores.mean(axis=1, keepdims=True))).T
