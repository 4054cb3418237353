"""The checks that compare a filter with those the model was trained on. training.fit.filter.limits fits them."""

import numpy as np

from models.assays.filter.explanation import region_name
from models.assays.filter.limits import Limits
from models.assays.filter.refusal import Refusal
from models.assays.recipe import Arrays, Features, Screened
from models.records.codes import Rejection
from models.records.samples import Floats


def screen(fitted: Arrays, limits: Limits, features: Features) -> Screened:
    measures, allowance = features.measures, 1.0
    try:
        if "flow_l_min" in measures and "flow_l_min" in fitted:
            _check_flow(fitted, float(measures["flow_l_min"]))
        if "dose" not in measures:
            _check_table_row(fitted, measures["dimensions"])
        elif "dose" not in fitted:
            raise Refusal(
                "unlike_training", "the model knows only tile dimensions, so it cannot check a photo"
            )
        else:
            _check_photo(fitted, limits, measures)
            # Fewer particles make a noisier pattern.
            allowance = max(relative_dose(fitted, measures) ** -0.5, 1)
    except Refusal as refusal:
        return Screened(refusal.rejection, np.inf)
    distance = novelty(fitted, features.rows)[0] / (fitted["max_novelty"] * allowance)
    if not distance <= 1:
        detail = f"its pattern is {distance:.1f} times as far off as is allowed"
        return Screened(Rejection("unlike_training", detail), distance)
    return Screened(None, distance)


def novelty(fitted: Arrays, rows: Floats) -> Floats:
    """Each row's Mahalanobis distance from the training data, in the outline that it starts with."""
    outlines = rows[..., : len(fitted["centre"])]
    return np.asarray(np.linalg.norm((outlines - fitted["centre"]) @ fitted["whiten"], axis=-1))


def relative_dose(fitted: Arrays, measures: Arrays) -> float:
    return float(measures["dose"][fitted["dose_kind"]] / fitted["dose"])


def low_dose_doubt(fitted: Arrays, measures: Arrays) -> float:
    """The lead in score that makes up for the noise which a dose below the training photos' adds.

    Counting particles is taken to cause all of the lead's variance, which so grows as the dose falls.
    """
    if "dose" not in measures or "dose" not in fitted:
        return 0.0
    growth = max(float(fitted["low_dose"]) / relative_dose(fitted, measures) - 1, 0)
    added_variance = growth * float(fitted["lead_spread"]) ** 2
    return float(fitted["doubt_scale"] * added_variance ** fitted["doubt_power"])


def smudge_excess(fitted: Arrays, limits: Limits, measures: Arrays) -> Floats:
    """How much darker each patch is than the training deposits could be there, at this dose."""
    dose, (usual, doubled) = relative_dose(fitted, measures), fitted["patches"]
    heavier = max(dose - 1, 0) / float(fitted["doubled_dose"] - 1)
    expected = usual * np.sqrt(min(dose, 1)) + heavier * np.maximum(doubled - usual, 0)
    # Where specks are dense, chance or a softer photo may close the gaps between them.
    open_depths = np.array([*limits.open_depths, np.inf, np.inf])[:, None, None]
    closure = limits.gap_closure * np.maximum(expected[2] - expected - open_depths, 0)
    return np.asarray(measures["patches"] - limits.patch_allowance * expected - closure)


def _check_flow(fitted: Arrays, flow: float) -> None:
    low, high = fitted["flow_l_min"]
    if not low <= flow <= high:
        raise Refusal("flow_range", f"{flow:g} L/min is outside the model's {low:g} to {high:g}")


def _check_table_row(fitted: Arrays, dimensions: Floats) -> None:
    low, high = fitted["mean_dimension"]
    if not low <= (mean := dimensions.mean()) <= high:
        raise Refusal(
            "unlike_training", f"its mean dimension of {mean:.3g} is outside {low:.2f} to {high:.2f}"
        )


def _check_photo(fitted: Arrays, limits: Limits, measures: Arrays) -> None:
    if measures["clipped"] > limits.mostly_clipped and measures["darkest"] > fitted["max_darkest"]:
        raise Refusal("exposure_clipped", "the paper is pure white and the deposit washed out")
    if measures["clipped"] > fitted["max_clipped"]:
        raise Refusal("exposure_clipped", f"{float(measures['clipped']):.0%} of the filter is pure white")
    extra_blur = max(limits.extra_blur, limits.extra_blur_px * float(measures["pixel"]))
    if measures["blur"] > np.hypot(fitted["blur"], extra_blur):  # blurs add in quadrature
        raise Refusal(
            "blurred", f"the rim is {measures['blur'] / fitted['blur']:.1f} times as soft as in training"
        )
    dose = relative_dose(fitted, measures)
    low, high = fitted["dose_range"]
    if not low <= dose <= high:
        raise Refusal("blank" if dose < low else "overloaded", f"it has {dose:.0%} of the usual deposit")
    if measures["sharpness"] < fitted["min_sharpness"]:
        raise Refusal("blurred", "the deposit is less sharp than in training")
    excess = (smudge_excess(fitted, limits, measures) / fitted["patch_margins"][:, None, None]).max(axis=0)
    if excess.max() > 1:
        row, column = divmod(int(excess.argmax()), len(excess))
        raise Refusal("smudge", f"there is a dark patch at the {region_name(row, column, len(excess))}")
