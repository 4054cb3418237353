"""Judging a breath out from its flow. Nothing here touches a sensor or a clock."""

from collections.abc import Sequence
from dataclasses import dataclass

Band = tuple[float, float]  # the least and greatest flow, in L/min

# These are design choices. None has been tried on a person.
BREATHING_L_MIN = 3.0  # less is a draught or the sensor's own offset
_BAND_SHARE = 0.1  # on each side of the target, when the model names no flows
_MODEL_ALLOWANCE = 0.04  # beyond the training flows; the analysis refuses from 5%
_MIN_DURATION_SHARE = 0.8
_STEADY_SHARE, _STEADY_WITHIN = 0.7, 0.2  # this share of the time is spent this close to the median flow


@dataclass(frozen=True)
class Breath:
    flow_l_min: float  # the median, so that the rise and the fall count for little
    volume_l: float
    seconds: float
    problem: str | None  # a key of device.codes.POOR_BREATHS


def target_band(flow_l_min: float, trained_l_min: Band | None) -> Band:
    """The flows that the model accepts, or those around the configured target."""
    if trained_l_min:
        return trained_l_min[0] * (1 - _MODEL_ALLOWANCE), trained_l_min[1] * (1 + _MODEL_ALLOWANCE)
    return flow_l_min * (1 - _BAND_SHARE), flow_l_min * (1 + _BAND_SHARE)


def judge_breath(readings: Sequence[tuple[float, float]], band: Band, wanted_s: float) -> Breath:
    """Each reading is a mean flow in L/min, and the seconds that it covers."""
    flowing = [index for index, (flow, _) in enumerate(readings) if flow >= BREATHING_L_MIN]
    if not flowing:
        return Breath(0.0, 0.0, 0.0, "breath_none")
    breath = readings[flowing[0] : flowing[-1] + 1]
    seconds = sum(span_s for _, span_s in breath)
    below_s = 0.0
    for median, span_s in sorted(breath):  # noqa: B007
        if (below_s := below_s + span_s) >= seconds / 2:
            break
    steady_s = sum(span_s for flow, span_s in breath if abs(flow - median) <= _STEADY_WITHIN * median)
    median = round(median, 1)
    failures = {
        "breath_short": seconds < _MIN_DURATION_SHARE * wanted_s,
        "breath_unsteady": steady_s < _STEADY_SHARE * seconds,
        "breath_weak": median < band[0],
        "breath_strong": median > band[1],
    }
    volume_l = sum(flow * span_s for flow, span_s in breath) / 60
    problem = next((code for code, has_failed in failures.items() if has_failed), None)
    return Breath(median, round(volume_l, 2), round(seconds, 1), problem)
