"""The lot and expiry in a GS1 barcode: scanned, typed with its brackets, or as a Digital Link address.

The biip library reads these too, but would add 24 MB to the daemon. The tests compare the two.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from urllib.parse import parse_qsl, unquote, urlsplit

from device.identifiers import month_end
from models.errors import InputError

_PRODUCT, _LOT, _EXPIRY, _EXPIRY_AND_TIME = "01", "10", "17", "7003"
_SEPARATOR = "\x1d"
_SYMBOLOGIES = ("]C1", "]e0", "]d2", "]Q3", "]J1")  # with which a scanner says that a code is GS1
# The length of a field with its identifier, by its first two digits. Every other field runs to a separator.
_FIXED_LENGTHS = {
    **{"00": 20, "01": 16, "02": 16, "03": 16, "04": 18, "20": 4, "41": 16},
    **{str(start): 8 for start in range(11, 20)},
    **{str(start): 10 for start in range(31, 37)},
}
_LOT_TEXT = re.compile(r"""[!"%-?A-Z_a-z]{1,20}""")
_DATE = r"\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"
_JOINED = re.compile(rf".17{_DATE}(21.+)?$")  # a lot, then an expiry and perhaps a serial number
_Field = tuple[str, str]


def read_gs1(text: str, this_year: int) -> tuple[str, date | None] | None:
    """The lot, and its last good day if the code gives one. None if the code is not GS1.

    Raises InputError if it is, but holds no lot or breaks the specification.
    """
    if re.match(r"\(\d{2,4}\)", text):
        parts = re.split(r" *\((\d{2,4})\) *", text.replace(_SEPARATOR, ""))
        fields = list(zip(parts[1::2], parts[2::2], strict=True))
    elif re.match(r"(?i)(\]\w\d)?https?://[^?#]*/01/\d{8}", text):
        fields = _link_fields(text)
    elif text.startswith(_SYMBOLOGIES) or _SEPARATOR in text or _starts_as_gs1(text):
        fields = list(_scanned_fields(text[3:] if text.startswith("]") else text))
        if (
            _SEPARATOR not in text
            and _EXPIRY not in dict(fields)
            and _JOINED.search(dict(fields).get(_LOT, ""))
        ):
            raise _unreadable("the scanner may have left out the separator between its lot and its expiry")
    else:
        return None
    found = dict(fields)
    if any(found[name] != value for name, value in fields if name in (_LOT, _EXPIRY, _EXPIRY_AND_TIME)):
        raise _unreadable("it gives two lots or two expiry dates")
    if _PRODUCT in found and not _is_product(found[_PRODUCT]):
        raise _unreadable("its product number is wrong")
    if _LOT not in found:
        raise InputError("this barcode holds no lot; enter the lot that is printed on the pack", "no_lot")
    if not _LOT_TEXT.fullmatch(lot := found[_LOT]):
        raise _unreadable("its lot is not 1 to 20 of the letters that GS1 allows")
    return lot, min(_last_good_days(found, this_year), default=None)


def _starts_as_gs1(text: str) -> bool:
    """With no mark from the scanner, only a product number or an expiry and a lot tell it from a plain code."""
    return (text.startswith(_PRODUCT) and _is_product(text[2:16])) or bool(re.match(rf"17{_DATE}10.", text))


def _scanned_fields(text: str) -> Iterator[_Field]:
    for rest in text.split(_SEPARATOR):
        while rest:
            length = _FIXED_LENGTHS.get(rest[:2], len(rest))
            if not rest[:2].isdecimal() or length > len(rest):
                raise _unreadable("one of its fields is cut short")
            # No identifier begins with another, so the longer ones that we skip need not be split rightly.
            name = _EXPIRY_AND_TIME if rest.startswith(_EXPIRY_AND_TIME) else rest[:2]
            yield name, rest[len(name) : length]
            rest = rest[length:]


def _link_fields(text: str) -> list[_Field]:
    try:
        address = urlsplit(text[3:] if text.startswith("]") else text)
    except ValueError:
        raise _unreadable("its address is wrong") from None
    steps = [unquote(step) for step in address.path[address.path.rfind("/01/") + 1 :].split("/")]
    fields = [*zip(steps[::2], steps[1::2], strict=False), *parse_qsl(address.query)]
    return [(name, value.zfill(14) if name == _PRODUCT else value) for name, value in fields]


def _is_product(number: str) -> bool:
    """Whether it is 14 digits, of which the last is the right check digit."""
    return bool(re.fullmatch("[0-9]{14}", number)) and not (
        sum(int(digit) * (1 if at % 2 else 3) for at, digit in enumerate(number)) % 10
    )


def _last_good_days(fields: dict[str, str], this_year: int) -> Iterator[date]:
    for name, time in ((_EXPIRY, ""), (_EXPIRY_AND_TIME, r"(?:[01]\d|2[0-3])[0-5]\d")):
        if (value := fields.get(name)) is None:
            continue
        try:
            if not re.fullmatch(_DATE + time, value):
                raise ValueError
            year = this_year - 49 + (int(value[:2]) - this_year + 49) % 100  # at most 50 years ahead
            month, day = int(value[2:4]), int(value[4:6])
            last = date(year, month, day) if day or time else month_end(year, month)
        except ValueError:
            raise _unreadable("its expiry is not a date") from None
        # The device counts whole days, so a pack that expires during a day is not used on that day.
        yield last - timedelta(days=value[6:] not in ("", "2359"))


def _unreadable(why: str) -> InputError:
    return InputError(f"this GS1 barcode cannot be read: {why}", "bad_barcode")
