"""What the words in instruments' headers and column names mean."""

import re
from enum import IntEnum
from typing import NamedTuple

from models.io.readers.numbers import BREAK, plain, small_number
from models.io.readers.options import NM, PIXEL, SHIFT

_NOT_RAMAN = (
    r"infra.?red|absorb|transmi[st]|reflect|kubelka|diffraction|mass spec|\b(ft.?ir|xrd|nmr)\b|% ?[tr]\b"
)
_INFRARED_TITLE = rf"(?i)[^=:{BREAK}]{{0,60}}\b(ft.?ir|absorbance)\b[^=:{BREAK}]{{0,60}}"
_OTHER_UNITS = r"\b(m?ev|[μu]m|microns?|micromet\w+|[kmgt]?hz|ppm|m/z|angstroms?|å|2.?(theta|θ))\b"
_OTHER_QUANTITIES = (
    r"\b(time|sec(onds?)?|energy|frequency|temperature|voltage|potential|angle|mass|distance|id|subject)\b"
)
_PLAIN_AXIS = r"wave|raman|x?[- ]?(axis|values?|data)?|(col(umn)?|var|v) ?\d"  # says nothing of the unit
# A unit outranks a quantity's name, so that "Raman shift (nm)" is not taken for cm-1.
_UNITS = (
    (r"cm ?\^?[({]?[-–\ufffd]+ ?[1\ufffd]|/ ?cm\b", SHIFT),
    (r"(?<!\d)(?<!\d )\bnm\b|nanomet", NM),
    (_OTHER_UNITS, None),
    (r"shifts?\b|wave ?numbers?|wellenzahl|\bwn\b|\bcm ?1\b", SHIFT),
    (r"wave ?lengths?|\blambda\b|λ", NM),
    (r"\b(pixels?|px|channels?|diode)\b", PIXEL),
)


class Role(IntEnum):
    """What a column beside the axis holds. The highest present is taken as the spectra."""

    OTHER = 0
    NOT_RAMAN = 1
    RAW = 2
    UNKNOWN = 3
    INTENSITY = 4
    PROCESSED = 5


_ROLES = {
    Role.PROCESSED: r"processed|dark ?subtracted|(dark |baseline |background )?corrected( intensity)?",
    Role.INTENSITY: r"(raman |ccd |rel\.? |relative )?(intensity|intensities|counts?|cts|signal)",
    Role.RAW: r"raw( ?(intensity|counts))?",
    Role.OTHER: (
        r"(dark|reference|background|baseline|fluo(r|rescence)?|(photo)?luminescence)( (intensity|counts|signal))?"
        r"|irradiance|error|std|sd|noise|index|[xz]|time(stamp)?"
    ),
    Role.NOT_RAMAN: r"absorbance|abs|transmi(ttance|ssion)|reflectance|% ?[tr]+",
}
_NAME_ENDING = r"( data| spectrum)?\s*([(\[].*[)\]])?\s*([#.]? ?\d+)?"


class Facts(NamedTuple):
    """What the lines above a table say."""

    unit: str | None
    laser_nm: float | None
    technique: str | None
    points: int | None


def tidy(label: str) -> str:
    return plain(label).casefold().replace("_", " ").strip("#/\"' ")


def unit_of(label: str) -> str | None:
    """SHIFT, NM or PIXEL; the label itself if it has another unit; None if it has none."""
    words = tidy(label)
    return next((unit or label.strip() for pattern, unit in _UNITS if re.search(pattern, words)), None)


def is_axis_name(label: str) -> bool:
    """Stricter than `unit_of`, for a cell that might as well be a setting such as "Pixel Count"."""
    return bool(
        re.fullmatch(r"(raman ?shift|shift|wave ?(number|length)?|pixel)s?\s*#?([(\[].*)?", tidy(label))
    )


def other_quantity(labels: list[str], y_role: Role) -> str | None:
    """A line above an axis may be a title, so it is taken for a label only if it reads as one."""
    for label in labels:
        if re.fullmatch(_PLAIN_AXIS, tidy(label)):
            return None
        if re.search(rf"{_OTHER_QUANTITIES}|[(\[](?!a\.?u|arb)[^\W\d]+[)\]]$", tidy(label)):
            return label
    return labels[0] if labels and y_role != Role.UNKNOWN else None


def role_of(label: str) -> Role:
    words = tidy(label)
    if len(words) < 50:
        for role, pattern in _ROLES.items():
            if re.fullmatch(f"({pattern}){_NAME_ENDING}", words):
                return role
    return Role.UNKNOWN


def other_technique(description: str) -> str | None:
    words = tidy(description)
    return description.strip() if re.search(_NOT_RAMAN, words) and "raman" not in words else None


def read_facts(lines: list[str], first_x: float, last_x: float) -> Facts:
    settings: dict[str, str] = {}
    for line in lines:
        key, value = [*re.split(f"[=:;,\t{BREAK}]+", line[:200], maxsplit=1), ""][:2]
        settings[re.sub(r"\W", "", tidy(key))] = value.strip().partition(BREAK)[0]

    def setting(pattern: str) -> list[str]:
        return [value for key, value in settings.items() if value and re.fullmatch(pattern, key)]

    # Horiba numbers its axes, and says which of them is the spectral one.
    spectral = "|".join(key[8:] for key in settings if key[:8] == "axistype" and settings[key] == "Spectr")
    named = setting(rf"x(axis)?(units?|mode)|xdatakind|axisunit({spectral})")
    unit = unit_of(named[0]) or named[0] if named else None
    # Ocean's older programs name no unit, and save wavelengths unless told otherwise.
    is_ocean = any(line.startswith((">>>>>", "SpectraSuite")) for line in lines)
    if not unit and is_ocean and all(150 < x < 2600 for x in (first_x, last_x)):
        unit = NM
    # Andor names none either, but gives the wavelength in the middle of the detector.
    centres = filter(None, map(_leading_number, setting(r"(cent(er|re|ral))?wavelengthnm")))
    middle, span = (first_x + last_x) / 2, abs(last_x - first_x)
    if not unit and any(6 * abs(centre - middle) < span < centre / 2 for centre in centres):
        unit = NM
    lasers = setting(r"(laser|excitation)(wavelength|line)?(nm)?|ramanwavelength|wl")
    titles = [line for line in lines[:3] if re.fullmatch(_INFRARED_TITLE, line)]
    techniques = map(other_technique, setting(r"(file|data)type|technique|y(axis)?units?") + titles)
    points = setting(r"numberofpixelsin\w*spectrum|sizegraph|spectrumsize|pixelnum")
    return Facts(
        unit,
        next(filter(None, map(_leading_number, lasers)), None),
        next(filter(None, techniques), None),
        int(_leading_number(points[0]) or 0) if points else None,
    )


def _leading_number(text: str) -> float | None:
    found = re.match(r"(?i)(?:laser: *)?(\d{1,7}([.,]\d+)?)(?![\d.,]| ?(mw|%))", text)
    return small_number(found[1]) if found else None
