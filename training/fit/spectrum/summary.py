"""What a bundle keeps of the training spectra for its checks and explanations. No array is a subject's."""

import numpy as np

from models.assays.recipe import Arrays
from models.assays.spectrum.alignment import MAX_ERROR_CM1
from models.assays.spectrum.familiarity import broad_parts, distances, novelty
from models.records.samples import Bools, Floats, Ints
from training.fit.spectrum.rows import Rows

_COMPONENTS = 12
_LOWEST_GAIN = 1 / 25  # another detector may count lower; dim light shows in the noise well before this


def summarise(rows: Rows, folds: Ints, scores: Floats) -> tuple[Arrays, Floats]:
    """The arrays, and each test's held-out novelty. `scores` are of the measured rows."""
    measured = rows.values[rows.measured]
    kinds = (rows.labels * (rows.sites.max() + 1) + rows.sites)[rows.measured]

    def span(chosen: Bools) -> dict[str, Floats]:
        mean, variances, axes = rows.components(chosen)
        count = max(min(_COMPONENTS, chosen[rows.measured].sum() // 4), 1)
        return {
            "mean": mean,
            "components": axes[:, :count],
            "spreads": np.sqrt(np.maximum(variances[:count], 1e-9)),
            "outside": broad_parts(np.eye(len(axes))) - axes @ broad_parts(axes.T),
        }

    def extreme(values: Floats) -> Floats:
        """The 99th percentile; or the 90th of one class at one site if higher, so that none is the outlier."""
        by_kind = [np.quantile(values[kinds == kind], 0.9, axis=0) for kind in np.unique(kinds)]
        return np.asarray(np.max([np.quantile(values, 0.99, axis=0), *by_kind], axis=0))

    # New subjects lie further out than those the components were fitted to, so limits come from held-out ones.
    held_out, novelties = np.empty((len(folds), 3)), np.empty((len(folds), 1))
    for fold in range(folds.max() + 1):
        seen, unseen = span(folds != fold), rows.values[folds == fold]
        held_out[folds == fold], novelties[folds == fold, 0] = distances(seen, unseen), novelty(seen, unseen)
    signal, signal_to_noise, level_share, error_cm1 = rows.quality.T
    arrays = span(np.ones(len(folds), bool))
    arrays["sketch"] = _sketch(measured - arrays["mean"], scores)
    usual = extreme(held_out[rows.measured]) + 1e-3
    # An unrelated spectrum leaves nearly its whole length as residual. The nearer the cohort comes to that,
    # the less margin there is to give; but a few subjects show little of how others will vary.
    least_margin = 1 + min(max(0.1, 5 / len(np.unique(rows.groups))), 0.5)
    unrelated = np.median(np.linalg.norm(measured - measured.mean(axis=1, keepdims=True), axis=1))
    margins = np.clip((unrelated / usual) ** 0.25, least_margin, 1.5)
    margins[1] = 1.5  # within the span, no length is the most that a spectrum can have
    # The variants need no margin, since they go beyond what the model should tolerate.
    arrays["max_distances"] = np.maximum(usual * margins, np.quantile(held_out, 0.99, axis=0))
    arrays["max_axis_error_cm1"] = np.maximum(1.2 * extreme(error_cm1), MAX_ERROR_CM1)
    arrays["max_level_share"] = extreme(level_share) + 0.15
    arrays["min_signal_to_noise"] = -extreme(-signal_to_noise) / 2
    stored = {name: np.asarray(values, np.float32) for name, values in arrays.items()} | {
        "min_signal": np.asarray(-extreme(-signal) * _LOWEST_GAIN)  # in the user's units, which may be any
    }
    return stored, rows.by_test(novelties)[:, 0]


def _sketch(centred: Floats, scores: Floats) -> Floats:
    """(classes, bins): the linear model nearest to each class's margin over the others."""
    scatter = centred.T @ centred
    scatter += np.eye(len(scatter)) * (0.3 * np.trace(scatter) / len(scatter) + 1e-9)
    return np.linalg.solve(scatter, centred.T @ (scores - scores.mean(axis=1, keepdims=True))).T
