"""Why a sample got no label. Codes are stable; titles and next steps are short enough for the display."""

from collections.abc import Mapping
from dataclasses import dataclass

# code: (title, next step)
INVALID = {
    "not_finite": ("Gaps in the data", "Repeat the test."),
    "axis_range": ("Range too narrow", "Check the axis and its calibration."),
    "flat": ("No signal", "Check the chip and laser, then repeat."),
    "noise_only": ("Only noise", "Reseat the chip and repeat."),
    "clipped": ("Signal clipped", "Repeat with a new chip or less exposure."),
    "weak": ("Signal too weak", "Check the laser power and focus, then repeat."),
    "spikes": ("Spikes in the signal", "Repeat the test."),
    "few_acquisitions": ("Too few spectra", "Repeat with more spectra in the test."),
    "low_resolution": ("Too little detail", "Capture at a higher resolution."),
    "no_disc": ("No filter seen", "Seat a filter in the holder and repeat."),
    "no_mark": ("No index mark", "Clean the holder's mark and repeat."),
    "disc_cut_off": ("Filter cut off", "Centre the holder and repeat."),
    "blank": ("Filter is blank", "Check the aerosol and use a new filter."),
    "overloaded": ("Filter overloaded", "Use a new filter and less aerosol."),
    "blurred": ("Photo blurred", "Clean and focus the lens, then repeat."),
    "exposure_clipped": ("Bad exposure", "Check the lamp and cover, then repeat."),
    "smudge": ("Filter smudged", "Use a new filter; hold it by the rim."),
    "flow_range": ("Flow out of range", "Repeat at the set flow with a new filter."),
    "unlike_training": ("Unfamiliar sample", "Repeat; if it recurs, run a control."),
}
REFER = {
    "uncertain": ("Not certain enough", "Send for expert review."),
    "tie": ("Classes are tied", "Send for expert review."),
    "unsupported": ("Model cannot decide", "Send for expert review."),
    "drift": ("Samples have changed", "Send for expert review. Tell the supervisor."),
    "collected": ("Sample recorded", "No model is installed, so there is no result."),
}
SAMPLE_CODES = INVALID | REFER
FINDINGS = {
    "positive": ("Positive", "Send for a confirming test."),
    "negative": ("Negative", "No follow-up, unless there are symptoms."),
}


@dataclass(frozen=True)
class Rejection:
    """A check that a sample failed."""

    code: str  # a key of INVALID
    detail: str = ""  # what was measured, without a full stop


def describe(code: str, detail: str = "", *, table: Mapping[str, tuple[str, str]] = SAMPLE_CODES) -> str:
    """The message that a record carries for a code."""
    title, next_step = table[code]
    return f"{title}: {detail}. {next_step}" if detail else f"{title}. {next_step}"


def describe_result(finding: str | None, label: str | None) -> str:
    said = describe(finding, label or "", table=FINDINGS) if finding else f"Result: {label}."
    return f"{said} For research use only."
