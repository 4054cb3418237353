"""The cohort columns that carry a device's capture settings to training, and so into the bundle."""

from models.records.stored import CaptureDetails

INSTRUMENT_COLUMN = "instrument_model"
SPOTS_COLUMN = "separate_spots"
SETTING_COLUMNS = ("laser_nm", "laser_mw", "integration_ms", "exposure_us", "gain")  # as in CaptureSettings
CAPTURE_COLUMNS = (INSTRUMENT_COLUMN, *SETTING_COLUMNS, SPOTS_COLUMN)


def capture_columns(capture: CaptureDetails | None) -> dict[str, str]:
    """Every column, blank where the record does not say."""
    columns = dict.fromkeys(CAPTURE_COLUMNS, "")
    if capture is None:
        return columns
    for name in SETTING_COLUMNS:
        if value := getattr(capture, name, None) or getattr(capture.instrument, name, None):
            columns[name] = f"{value:.10g}"
    if capture.instrument:
        columns[INSTRUMENT_COLUMN] = capture.instrument.model
    if (capture.acquisitions or 1) > 1:
        columns[SPOTS_COLUMN] = "yes" if capture.separate_spots else "no"
    return columns
