"""Why the device itself refuses or fails a test, and one look-up for the codes of every layer."""

from functools import partial

from hw.faults import FAULTS
from models.records import codes

# code: (title, next step)
DEVICE = {
    "control_due": ("Control is due", "Run a control, then test."),
    "control_failed": ("Control failed", "Fix the cause, then run it again."),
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
ALL_CODES = codes.SAMPLE_CODES | FAULTS | DEVICE
describe = partial(codes.describe, table=ALL_CODES)
