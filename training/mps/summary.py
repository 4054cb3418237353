"""What a bundle keeps of the training spectra for its checks and explanations. No array is a subject's."""

import numpy as np

from models.raman.familiarity import distances
from models.recipe import Arrays
from models.samples import Floats, Ints

_COMPONENTS = 12


def summarise(rows: Floats, signal_to_noise: Floats, folds: Ints, scores: Floats) -> Arrays:
    held_out = np.concatenate(
        [distances(_components(rows[folds != fold]), rows[folds == fold]) for fold in np.unique(folds)]
    )
    arrays = _components(rows)
    centred = rows - arrays["mean"]
    scatter = centred.T @ centred
    scatter += np.eye(len(scatter)) * 0.1 * np.trace(scatter) / len(scatter)
    arrays["sketch"] = np.linalg.solve(scatter, centred.T @ (scores - scores.mean(axis=1, keepdims=True))).T
    arrays["max_distances"] = 1.2 * np.quantile(held_out, 0.99, axis=0)
    arrays["min_signal_to_noise"] = np.quantile(signal_to_noise, 0.02) / 2
    return {name: np.asarray(values, np.float32) for name, values in arrays.items()}


def _components(rows: Floats) -> dict[str, Floats]:
    mean = rows.mean(axis=0)
    variances, axes = np.linalg.eigh((rows - mean).T @ (rows - mean) / len(rows))
    count = max(min(_COMPONENTS, len(rows) // 4), 1)
    return {
        "mean": mean,
        "components": axes[:, -count:],
        "spreads": np.sqrt(np.maximum(variances[-count:], 1e-9)),
    }
