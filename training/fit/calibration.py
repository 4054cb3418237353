"""Turning out-of-fold scores into probabilities that mean what they say."""

from typing import Literal

import numpy as np

from models.analysis.decision import Belief
from models.records.samples import Floats, Ints
from training.metrics.confidence import subject_weights

CalibrationKind = Literal["full", "scale", "none"]


def calibrate(scores: Floats, labels: Ints, groups: Ints, kind: CalibrationKind) -> tuple[float, Floats]:
    """The scale and class offsets whose softmax has the least log loss, with each subject counted once."""
    class_count = scores.shape[1]
    if kind == "none":
        return 1.0, np.zeros(class_count)
    weights = subject_weights(groups)
    # As in Platt's method, a target short of 1 keeps the scale finite when the classes separate.
    doubt = 1 / (np.bincount(labels, weights, class_count)[labels] + 2)[:, None]
    targets = np.where(
        labels[:, None] == np.arange(class_count), 1 - doubt / 2, doubt / 2 / (class_count - 1)
    )
    centred = scores - scores.mean(axis=1, keepdims=True)
    spread = float(centred.std()) or 1.0
    design = centred[:, :, None] / spread
    if kind == "full":
        design = np.concatenate(
            [design, np.broadcast_to(np.eye(class_count), (*scores.shape, class_count))], 2
        )
    fitted = _fit_softmax(design, targets, weights)
    if fitted[0] < 0:  # worse than chance: believe only the classes' shares
        fitted = _fit_softmax(design * (np.arange(design.shape[2]) > 0), targets, weights)
    return float(fitted[0]) / spread, fitted[1:] if kind == "full" else np.zeros(class_count)


def _fit_softmax(design: Floats, targets: Floats, weights: Floats) -> Floats:
    """Newton's method with step halving; `design` is (tests, classes, parameters)."""
    ridge = 1e-3  # the offsets are otherwise free up to a constant

    def evaluate(parameters: Floats) -> tuple[float, Floats]:
        log_probabilities = Belief.from_logits(design @ parameters).log_probabilities
        loss = -weights @ (targets * log_probabilities).sum(axis=1) + ridge * parameters @ parameters / 2
        return float(loss), np.exp(log_probabilities)

    parameters = np.zeros(design.shape[2])
    flat = design.reshape(-1, len(parameters))
    loss, probabilities = evaluate(parameters)
    for _ in range(100):
        gradient = (weights[:, None] * (probabilities - targets)).ravel() @ flat + ridge * parameters
        mean = np.einsum("tc,tcp->tp", probabilities, design)
        curvature = (flat.T * (weights[:, None] * probabilities).ravel()) @ flat - (mean.T * weights) @ mean
        step = np.linalg.solve(curvature + ridge * np.eye(len(parameters)), gradient)
        if gradient @ step < 1e-9:
            break
        while (trial := evaluate(parameters - step))[0] > loss and np.abs(step).max() > 1e-12:
            step /= 2
        parameters, (loss, probabilities) = parameters - step, trial
    return parameters
