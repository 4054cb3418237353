"""Subject, operator and lot codes, however they were entered."""

import calendar
import re
import secrets
import unicodedata
from contextlib import suppress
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


_SYMBOLOGY = re.compile(r"^\][A-Za-z]\d")  # some scanners say first which kind of barcode it was
# One GS1 field: the product, a date, or one that runs to a separator (lot, serial, catalogue number, count).
_GS1_FIELD = re.compile(
    r"\x1d?\(?(?:(0[12])\)?(\d{14})|(1[1357])\)?(\d{6})|(10|21|24[01]|3[07]|9\d)\)?([^\x1d(]{1,30}))"
)
_PRODUCT, _LOT, _EXPIRY = "01", "10", "17"


def read_lot_barcode(text: str) -> tuple[str, date | None]:
    """The lot, and its expiry if the barcode is a GS1 one that holds it."""
    fields = _gs1_fields(_SYMBOLOGY.sub("", text))
    if _LOT in fields and _EXPIRY in fields:
        year, month, day = (int(fields[_EXPIRY][at : at + 2]) for at in (0, 2, 4))
        with suppress(ValueError):  # a plain code that only looks like one
            return fields[_LOT], date(2000 + year, month, day) if day else month_end(2000 + year, month)
    return fields[_LOT] if _LOT in fields and _PRODUCT in fields else text, None


def _gs1_fields(text: str) -> dict[str, str]:
    """By their numbers, as far as they can be read. Makers print them in any order."""
    fields: dict[str, str] = {}
    at = 0
    while match := _GS1_FIELD.match(text, at):
        number, value = filter(None, match.groups())
        fields[number], at = value, match.end()
    return fields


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
