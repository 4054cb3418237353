"""Subject, operator and lot codes, however they were entered."""

import calendar
import re
import secrets
import unicodedata
from datetime import date

from models.errors import InputError

MAX_LENGTH = 64
# No 0, 1, I, L, O or U, which are misread when a code is copied by hand.
_UNAMBIGUOUS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
# GS1: an optional product number (01) and production date (11), then expiry (17) and lot (10).
_GS1 = re.compile(
    r"(?:\][A-Za-z]\d)?(?:\(?01\)?\d{14})?(?:\(?11\)?\d{6})?"
    r"\(?17\)?(\d\d)(\d\d)(\d\d)\(?10\)?([^\x1d(]{1,20})(?:[\x1d(].*)?"
)


def checked_code(role: str, text: str) -> str:
    """The code as it is stored. Raises InputError."""
    code = unicodedata.normalize("NFC", text).strip()
    if not (0 < len(code) <= MAX_LENGTH and code.isprintable()):
        raise InputError(f"the {role} code must have 1 to {MAX_LENGTH} printable characters")
    if role == "subject" and " " in code:
        raise InputError("the subject code must have no spaces: the device holds codes, never names")
    return code


def new_subject_code() -> str:
    """Random, so that devices which never meet do not hand out the same code."""
    return "-".join("".join(secrets.choice(_UNAMBIGUOUS) for _ in range(3)) for _ in range(3))


def read_lot_barcode(text: str) -> tuple[str, date | None]:
    """The lot, and its expiry if the barcode is a GS1 one that holds it."""
    if match := _GS1.fullmatch(text):
        year, month, day = map(int, match.groups()[:3])
        try:
            return match[4], date(2000 + year, month, day) if day else month_end(2000 + year, month)
        except ValueError:
            pass  # a plain code that only looks like one
    return text, None


def read_expiry(text: str) -> date:
    """Raises InputError."""
    try:
        if match := re.fullmatch(r"(\d{4})-(\d\d)", text):
            return month_end(int(match[1]), int(match[2]))
        return date.fromisoformat(text)
    except ValueError:
        raise InputError(f"the expiry {text!r} is not a date like 2030-06 or 2030-06-15") from None


def month_end(year: int, month: int) -> date:
    return date(year, month, calendar.monthrange(year, month)[1])
