"""Why the device itself refuses or fails a test, and one look-up for the codes of every layer."""

from device.quality.controls import CODES as CONTROL
from hw.faults import FAULTS
from models.records.codes import INVALID, REFER

# code: (title, next step)
DEVICE = {
    "lot_expired": ("Lot has expired", "Use a lot that is in date."),
    "bad_code": ("Code not accepted", "Scan a code, never a name."),
    "badge_again": ("That is your badge", "Now scan the subject's code."),
    "disk_low": ("Storage nearly full", "Ask the technician to free space."),
    "store_failed": ("Cannot save results", "Have storage checked, then repeat."),
    "store_damaged": ("Store damaged", "Rebuild it; the old file is kept."),
    "model_failed": ("Model failed its check", "See Status; tell the technician."),
    "internal_error": ("Software error", "Repeat; if it recurs, tell the technician."),
    "sync_failed": ("Sync failed", "Nothing is lost. Try again later."),
    "power_off_failed": ("Cannot switch off", "Results are saved. Ask the technician."),
}
ALL_CODES = INVALID | REFER | FAULTS | CONTROL | DEVICE


def describe(code: str, detail: str = "") -> str:
    title, next_step = ALL_CODES[code]
    return f"{title}: {detail}. {next_step}" if detail else f"{title}. {next_step}"
