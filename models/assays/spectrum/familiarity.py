"""The checks that compare a spectrum with the training data. `training.fit.spectrum.summary` fits their arrays."""

from collections.abc import Sequence

import numpy as np

from models.assays.recipe import Arrays, Features, Screened
from models.assays.spectrum.preprocess import enough_are_sound
from models.records.codes import Rejection
from models.records.samples import Floats

# Every acquisition counts in the scores, so one that is this far past a limit spoils the test.
_GROSS = 1.5
_BROAD_PARTS = 64
_FAULTS = (
    ("weak", "the bands are {:.2f} times fainter than the model allows, or in other units"),
    ("weak", "the noise is {:.2f} times what the model allows"),
    ("clipped", "too much of the spectrum is level"),
    ("unlike_training", "it is {:.2f} times as far from the training spectra as the model allows"),
    ("unlike_training", "its bands are displaced, so the axis may need calibrating"),
)
_WEAK, _UNLIKE = slice(2), 3  # places in _FAULTS
_LITTLE_NOISE = 0.25


def distances(arrays: Arrays, rows: Floats) -> Floats:
    """(rows, 3): the distance from the principal components' span; the Mahalanobis distance within it; and
    the first again, over broad parts of the spectrum.

    Noise averages out of the broad parts, so a smooth impostor stands out there even in a noisy cohort.
    """
    centred = rows - arrays["mean"]
    scores = centred.dot(arrays["components"])
    residual = centred - scores.dot(arrays["components"].T)
    broad = broad_parts(residual)
    scores /= arrays["spreads"]
    squares = [np.vecdot(residual, residual), np.vecdot(scores, scores), np.vecdot(broad, broad)]
    return np.asarray(np.sqrt(squares)).T


def broad_parts(rows: Floats) -> Floats:
    """Sums of neighbouring bins, scaled so that white noise keeps its size."""
    width = -(-rows.shape[1] // _BROAD_PARTS)
    return np.asarray(np.add.reduceat(rows, np.arange(0, rows.shape[1], width), axis=1) / width**0.5)


def novelty(arrays: Arrays, rows: Floats) -> Floats:
    """The size of the broad features that lie outside all of the model's components, for the drift alarm.

    A varied cohort needs wide limits on `distances`, within which a faint ripple or band can hide. Here it cannot.
    """
    outside = (rows - arrays["mean"]).dot(arrays["outside"])
    return np.asarray(np.sqrt(np.vecdot(outside, outside)))


def screen(arrays: Arrays, features: Sequence[Features]) -> list[Screened]:
    rows = np.concatenate([item.rows for item in features])
    quality = np.concatenate([item.measures["quality"] for item in features])
    signal, signal_to_noise, level_share, error_cm1 = quality.T
    lengths = distances(arrays, rows)
    # Each acquisition's measures as multiples of their limits, in the order of _FAULTS.
    excess = np.array(
        [
            arrays["min_signal"] / signal,
            arrays["min_signal_to_noise"] / signal_to_noise,
            level_share / arrays["max_level_share"],
            (lengths / arrays["max_distances"]).max(axis=1),
            error_cm1 / arrays["max_axis_error_cm1"],
        ]
    ).T
    worst, far = excess.max(axis=1).tolist(), novelty(arrays, rows).tolist()
    answers: list[Screened] = []
    stop = 0
    for item in features:
        start, stop = stop, stop + len(item.rows)
        sound = sum(value <= 1 for value in worst[start:stop])
        mean_distance = sum(far[start:stop]) / (stop - start)
        if enough_are_sound(sound, stop - start) and max(worst[start:stop]) <= _GROSS:
            answers.append(Screened(None, mean_distance))
            continue
        failed = ~(excess[start:stop].max(axis=0) <= 1)
        # Noise lengthens the residual too. If it explains little of that, more light would not help.
        noise_share = (rows.shape[1] / (signal_to_noise * lengths[:, 0])[start:stop] ** 2).mean()
        if failed[_UNLIKE] and noise_share < _LITTLE_NOISE:
            failed[_WEAK] = False
        check = failed.argmax()
        code, detail = _FAULTS[check]
        answers.append(
            Screened(Rejection(code, detail.format(excess[start:stop, check].max())), mean_distance)
        )
    return answers
