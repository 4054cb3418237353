"""The checks that compare a filter with those the model was trained on. training.fit.filter.limits fits them."""

import numpy as np

from models.assays.filter.checks import MOSTLY_CLIPPED
from models.assays.filter.explanation import region_name
from models.assays.filter.refusal import Refusal
from models.assays.recipe import Arrays, Features
from models.records.codes import Rejection
from models.records.samples import Floats

# The mean optical depth of specks up to which paper still shows in a blot, and in a film.
_OPEN_DEPTHS = np.array([0.35, 0.9, np.inf, np.inf])[:, None, None]
_SURE_LOG_ODDS = np.log(19)


def screen(limits: Arrays, features: Features) -> Rejection | None:
    measures, allowance = features.measures, 1.0
    try:
        if "flow_l_min" in measures and "flow_l_min" in limits:
            _check_flow(limits, float(measures["flow_l_min"]))
        if "dose" not in measures:
            _check_table_row(limits, measures["dimensions"])
        elif "dose" not in limits:
            raise Refusal(
                "unlike_training", "the model knows only tile dimensions, so it cannot check a photo"
            )
        else:
            _check_photo(limits, measures)
            # Fewer particles make a noisier pattern.
            allowance = max(relative_dose(limits, measures) ** -0.5, 1)
    except Refusal as refusal:
        return refusal.rejection
    distance = novelty(limits, features.rows)[0] / (limits["max_novelty"] * allowance)
    if not distance <= 1:
        return Rejection("unlike_training", f"its pattern is {distance:.1f} times as far off as is allowed")
    return None


def novelty(limits: Arrays, rows: Floats) -> Floats:
    """Each row's Mahalanobis distance from the training data, in the outline that it starts with."""
    outlines = rows[..., : len(limits["centre"])]
    return np.asarray(np.linalg.norm((outlines - limits["centre"]) @ limits["whiten"], axis=-1))


def relative_dose(limits: Arrays, measures: Arrays) -> float:
    return float(measures["dose"][limits["dose_kind"]] / limits["dose"])


def low_dose_doubt(limits: Arrays, measures: Arrays) -> float:
    """The lead in score that is 19 to 1 sure against the noise that a dose below the training photos' adds.

    Counting particles is taken to cause all of the lead's variance, which so grows as the dose falls.
    """
    if "dose" not in measures or "dose" not in limits:
        return 0.0
    growth = max(float(limits["low_dose"]) / relative_dose(limits, measures) - 1, 0)
    added_variance = growth * float(limits["lead_spread"]) ** 2
    if "mean_lead" not in limits:  # a bundle of format 1, which asks for twice the added noise
        return float(2 * np.sqrt(added_variance))
    # Between Gaussians at ±μ, a lead L has log-odds 2μL / variance.
    return float(_SURE_LOG_ODDS * added_variance / (2 * limits["mean_lead"]))


def smudge_excess(limits: Arrays, measures: Arrays) -> Floats:
    """How much darker each patch is than the training deposits could be there, at this dose."""
    dose, (usual, doubled) = relative_dose(limits, measures), limits["patches"]
    heavier = max(dose - 1, 0) / float(limits["doubled_dose"] - 1)
    expected = usual * np.sqrt(min(dose, 1)) + heavier * np.maximum(doubled - usual, 0)
    # Where specks are dense, chance or a softer photo may close the gaps between them.
    closure = 0.7 * np.maximum(expected[2] - expected - _OPEN_DEPTHS, 0)
    return np.asarray(measures["patches"] - 1.15 * expected - closure)


def _check_flow(limits: Arrays, flow: float) -> None:
    low, high = limits["flow_l_min"]
    if not low <= flow <= high:
        raise Refusal("flow_range", f"{flow:g} L/min is outside the model's {low:g} to {high:g}")


def _check_table_row(limits: Arrays, dimensions: Floats) -> None:
    low, high = limits["mean_dimension"]
    if not low <= (mean := dimensions.mean()) <= high:
        raise Refusal(
            "unlike_training", f"its mean dimension of {mean:.3g} is outside {low:.2f} to {high:.2f}"
        )


def _check_photo(limits: Arrays, measures: Arrays) -> None:
    if measures["clipped"] > MOSTLY_CLIPPED and measures["darkest"] > limits["max_darkest"]:
        raise Refusal("exposure_clipped", "the paper is pure white and the deposit washed out")
    if measures["clipped"] > limits.get("max_clipped", 1):
        raise Refusal("exposure_clipped", f"{float(measures['clipped']):.0%} of the filter is pure white")
    # Blurs add in quadrature. Resampling a photo costs up to a pixel, whatever its size.
    if measures["blur"] > np.hypot(limits["blur"], max(0.002, 0.7 * float(measures["pixel"]))):
        raise Refusal(
            "blurred", f"the rim is {measures['blur'] / limits['blur']:.1f} times as soft as in training"
        )
    dose = relative_dose(limits, measures)
    low, high = limits["dose_range"]
    if not low <= dose <= high:
        raise Refusal("blank" if dose < low else "overloaded", f"it has {dose:.0%} of the usual deposit")
    if measures["sharpness"] < limits["min_sharpness"]:
        raise Refusal("blurred", "the deposit is less sharp than in training")
    excess = (smudge_excess(limits, measures) / limits["patch_margins"][:, None, None]).max(axis=0)
    if excess.max() > 1:
        row, column = divmod(int(excess.argmax()), len(excess))
        raise Refusal("smudge", f"there is a dark patch at the {region_name(row, column, len(excess))}")
