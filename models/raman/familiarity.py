"""The checks that compare a spectrum with the training data. `training.mps.summary` fits their arrays."""

from collections.abc import Sequence

import numpy as np

from models.codes import Rejection
from models.recipe import Arrays, Features
from models.samples import Floats


def distances(arrays: Arrays, rows: Floats) -> Floats:
    """(rows, 2): the distance from the principal components' span, and the Mahalanobis distance within it."""
    centred = rows - arrays["mean"]
    scores = centred @ arrays["components"]
    residual = np.maximum(np.vecdot(centred, centred) - np.vecdot(scores, scores), 0)
    scores /= arrays["spreads"]
    return np.sqrt(np.array([residual, np.vecdot(scores, scores)]).T)


def screen(arrays: Arrays, features: Sequence[Features]) -> list[Rejection | None]:
    rows = np.concatenate([item.rows for item in features])
    strangeness = (distances(arrays, rows) / arrays["max_distances"]).max(axis=1).tolist()
    needed = float(arrays["min_signal_to_noise"])
    answers: list[Rejection | None] = []
    stop = 0
    for item in features:
        start, stop = stop, stop + len(item.rows)
        spared = len(item.rows) // 3  # a test is judged by the worst of its best two thirds
        signal_to_noise = sorted(item.measures["signal_to_noise"].tolist())[spared]
        distance = sorted(strangeness[start:stop])[-1 - spared]
        if signal_to_noise < needed:
            answers.append(Rejection("weak", f"signal to noise is {signal_to_noise:.1f}, under {needed:.1f}"))
        elif not distance <= 1:
            answers.append(
                Rejection("unlike_training", f"{distance:.2f} times the limit from the training spectra")
            )
        else:
            answers.append(None)
    return answers
