"""The checks that compare a filter with those the model was trained on. training.svm.limits fits them."""

import numpy as np

from models.codes import Rejection
from models.recipe import Arrays, Features
from models.samples import Floats


def screen(limits: Arrays, features: Features) -> Rejection | None:
    measures = features.measures
    if "flow_l_min" in measures and "flow_l_min" in limits:
        flow, (low, high) = float(measures["flow_l_min"]), limits["flow_l_min"]
        if not low <= flow <= high:
            return Rejection("flow_range", f"{flow:g} L/min is outside the model's {low:g} to {high:g}")
    distance = novelty(limits, features.rows)[0] / limits["max_novelty"]
    if not distance <= 1:
        return Rejection("unlike_training", f"its pattern is {distance:.1f} times as far off as is allowed")
    return None


def novelty(limits: Arrays, rows: Floats) -> Floats:
    """Each row's Mahalanobis distance from the training data."""
    return np.asarray(
        np.linalg.norm((rows[:, limits["columns"]] - limits["centre"]) @ limits["whiten"], axis=1)
    )
