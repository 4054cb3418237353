"""Subject, operator and lot codes, however they were entered."""

import calendar
import re
import secrets
import unicodedata
from datetime import date
from itertools import pairwise

from models.errors import InputError

MAX_LENGTH = 64
# No 0, 1, I, L, O or U, which are misread when a code is copied by hand.
_UNAMBIGUOUS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
_OWN_CODE = re.compile("-".join([f"[{_UNAMBIGUOUS}]{{3}}"] * 3), re.IGNORECASE)
_JOINED_WORDS = re.compile(r"[^\W\d_]{2} *[,;^|<]+ *[^\W\d_]{2}")  # as on wristbands and passports


def checked_code(role: str, text: str) -> str:
    """The code as it is stored. Raises InputError."""
    code = unicodedata.normalize("NFC", text).strip()
    if not (0 < len(code) <= MAX_LENGTH and code.isprintable()):
        raise InputError(f"the {role} code must have 1 to {MAX_LENGTH} printable characters", "bad_code")
    if role == "subject" and _looks_like_a_name(code):
        raise InputError(
            "the subject code has two words in a row: the device holds codes, never names", "bad_code"
        )
    return code


def _looks_like_a_name(code: str) -> bool:
    """As "Doe, Jane 1980" and "DOE^JANE" do, but not "P 12" or "Site A 12"."""
    is_word = (len(part) > 1 and not any(map(str.isdigit, part)) for part in code.split())
    return any(map(all, pairwise(is_word))) or bool(_JOINED_WORDS.search(code))


def new_subject_code() -> str:
    """Random, so that devices which never meet do not hand out the same code."""
    return "-".join("".join(secrets.choice(_UNAMBIGUOUS) for _ in range(3)) for _ in range(3))


def is_own_subject_code(code: str) -> bool:
    """Whether it has the form that `new_subject_code` gives."""
    return bool(_OWN_CODE.fullmatch(code))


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
