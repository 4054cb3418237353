"""Why the device itself refuses or fails a test, and one look-up for the codes of every layer."""

from functools import partial

from hw.faults import FAULTS
from models.records import codes

# code: (title, next step)
DEVICE = {
    "not_calibrated": ("Not calibrated", "Calibrate, then run a control."),
    "control_due": ("Control is due", "Run a control, then test."),
    "control_failed": ("Control failed", "Fix the cause, then run it again."),
    "lot_expired": ("Lot has expired", "Use a lot that is in date."),
    "bad_code": ("Code not accepted", "Scan a code, never a name."),
    "wrong_code": ("Wrong kind of code", "Scan the code that is asked for."),
    "bad_barcode": ("Barcode unreadable", "Enter the lot and expiry by hand."),
    "no_lot": ("No lot in barcode", "Enter the lot and expiry by hand."),
    "needs_supervisor": ("Supervisor needed", "Scan a supervisor's badge."),
    "own_badge": ("That is your badge", "Another person must approve."),
    "unknown_badge": ("Badge not known", "The supervisor must sign in once first."),
    "not_locked": ("Nothing to override", "See Status for what is due."),
    "nothing_pending": ("Clock is settled", "There is nothing to confirm."),
    "no_record": ("Record not found", "Choose it again in History."),
    "badge_again": ("That is your badge", "Now scan the subject's code."),
    "no_stick": ("No USB stick", "Plug in one stick, then repeat."),
    "stick_failed": ("Cannot write stick", "Use another stick, with more space."),
    "no_samples": ("Nothing to export", "No valid sample is stored."),
    "no_bundle": ("No model on stick", "Put one .bundle file at its top."),
    "model_refused": ("Model refused", "The model in use stays. Tell its maker."),
    "in_a_fleet": ("Device is in a fleet", "Use Sync instead."),
    "disk_low": ("Storage nearly full", "Sync or export, then free space."),
    "store_failed": ("Cannot save results", "Have storage checked, then repeat."),
    "store_damaged": ("Store damaged", "Rebuild it; the old file is kept."),
    "model_failed": ("Model failed its check", "See Status; tell the technician."),
    "internal_error": ("Software error", "Repeat; if it recurs, tell the technician."),
    "sync_failed": ("Sync failed", "Nothing is lost. Try again later."),
    "clock_jump": ("Check the date", "The fleet's clock is far ahead."),
    "config_refused": ("Settings refused", "The old settings stay. Correct the file."),
    "enrolment_refused": ("Enrolment refused", "Nothing has changed. Ask for a new file."),
    "update_failed": ("Update failed", "The old software stays. Tell the technician."),
    "power_off_failed": ("Cannot switch off", "Results are saved. Ask the technician."),
}
# All but the first have used the filter.
POOR_BREATHS = {
    "breath_none": ("No breath measured", "Check the seal and tube, then repeat."),
    "breath_short": ("Breath too short", "New filter. Breathe out for longer."),
    "breath_weak": ("Breath too gentle", "New filter. Breathe out harder."),
    "breath_strong": ("Breath too hard", "New filter. Breathe out more gently."),
    "breath_unsteady": ("Breath not steady", "New filter. Keep the flow even."),
}
ALL_CODES = codes.SAMPLE_CODES | POOR_BREATHS | FAULTS | DEVICE
describe = partial(codes.describe, table=ALL_CODES)


def says_more(code: str, message: str) -> bool:
    """Whether a message holds more than the code's own words, which the display has in its language."""
    return code not in ALL_CODES or message != describe(code)
