"""Every sentence about calibrations and controls, by its cause, so that the display can translate it."""

from collections.abc import Mapping

from device.codes import describe

CALIBRATED, NOT_CALIBRATED = "Calibrated", "Not calibrated"
CONTROL_PASSED, CONTROL_FAILED = "Control passed", "Control failed"
OVERRIDDEN = "Lock overridden"
TITLES = (CALIBRATED, NOT_CALIBRATED, CONTROL_PASSED, CONTROL_FAILED, OVERRIDDEN)

# A run's cause is one of these, or else a key of ALL_CODES. Causes are stored, so they never change.
MESSAGES = {
    "axis_corrected": "The axis was up to {error_cm1:.1f} cm⁻¹ off; corrected, {bands} bands fit within "
    "{residual_cm1:.1f}.",
    "light_evened": "The light fell to {evenness:.0%} across the filter, and is now evened out.",
    "bands_pass": "Bands are within {error_cm1:.1f} cm⁻¹. The signal is {ratio:.0%} of that at calibration.",
    "blank_passes": "The filter is sharp and evenly lit. The signal is {ratio:.0%} of that at calibration.",
    "band_off": "A band is {error_cm1:.1f} cm⁻¹ off. Calibrate, then repeat.",
    "axis_bent": "Even when corrected, a band is {residual_cm1:.1f} cm⁻¹ off. "
    "Have the spectrometer's wavelengths recalibrated.",
    "light_uneven": "The light falls to {evenness:.0%} across the filter. Calibrate, then repeat.",
    "laser_signal": "The signal is {ratio:.0%} of that at calibration. Check the laser and optics.",
    "lamp_signal": "The signal is {ratio:.0%} of that at calibration. Check the lamp and optics.",
    "saturated": "The detector saturated. Shorten the exposure or lower the power.",
    "gaps": "The spectrum has gaps. Measure it again.",
    "few_bands": "The spectrometer's range holds too few bands of {substance}. Use another standard.",
    "other_standard": "This looks like {other}, not {substance}. Put the right standard in.",
    "no_bands": "The bands of {substance} were not found. Check the standard and its focus.",
    "too_bright": "The photo is too bright. Shorten the camera's exposure.",
    "too_dark": "The photo is too dark. Check the lamp, or lengthen the exposure.",
    "not_blank": "The filter is not blank. Use a new one, and clean the lens.",
    "too_uneven": "The light is too uneven to correct. Check the lamp and its diffuser.",
    "far_signal": "The signal is {ratio:.0%} of that at the last calibration. A supervisor must confirm this.",
    "far_axis": "The axis has moved {moved_cm1:.0f} cm⁻¹ since the last calibration. A supervisor must confirm this.",
    "far_setup": "The instrument or the standard has changed. A supervisor must confirm this.",
    "unlocked": "Testing is unlocked for {hours:g} h. This is logged.",
    "drift_cleared": "Results are given again, until the next drift alarm. This is logged.",
}
FAR_CAUSES = (
    "far_signal",
    "far_axis",
    "far_setup",
)  # the calibration would pass if a supervisor confirmed it

# Of a ControlStatus.
SUMMARIES = {
    "never_calibrated": "Not calibrated",
    "failed": "Control failed",
    "not_required": "Control not required",
    "none_yet": "No control yet",
    "after_calibration": "Control due after calibration",
    "after_rebuild": "Control due after a rebuild",
    "age_unknown": "Control due: its age is unknown",
    "lapsed": "Control has lapsed",
    "valid": "Control valid for {time_left}",
    "overridden": "Control overridden for {time_left}",
}


def message_for(cause: str, figures: Mapping[str, float | str]) -> str:
    return (
        MESSAGES[cause].format_map(figures)
        if cause in MESSAGES
        else describe(cause, str(figures.get("detail", "")))
    )
