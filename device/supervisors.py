"""Who may confirm an override, a far calibration or a new date for an expired lot."""

from device.config import Config
from models.errors import InputError
from models.records.identity import code_key


def is_supervisor(config: Config, code: str, operator: str) -> bool:
    """A site that lists no supervisor still needs a second person. A listed one may confirm their own work."""
    if config.codes.supervisors:
        return code_key(code) in map(code_key, config.codes.supervisors)
    return code_key(code) not in ("", code_key(operator))


def approval_problem(config: Config, code: str, operator: str, *, has_signed_in: bool) -> str | None:
    """Why a code may not approve on the display, as a key of ALL_CODES. Any barcode may be scanned there by mistake."""
    if config.codes.supervisors:
        return None if is_supervisor(config, code, operator) else "needs_supervisor"
    if not is_supervisor(config, code, operator):
        return "own_badge"
    return None if has_signed_in else "unknown_badge"


def require_supervisor(config: Config, code: str | None, operator: str, action: str) -> str:
    """The supervisor's code. Raises InputError."""
    if code and is_supervisor(config, code, operator):
        return code
    who = "a badge from codes.supervisors" if config.codes.supervisors else "a second person's badge"
    raise InputError(f"{action} needs a supervisor; give --supervisor with {who}", "needs_supervisor")
