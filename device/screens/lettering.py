"""Fonts, and fitting text to a width."""

from functools import cache, lru_cache
from pathlib import Path
from unicodedata import normalize

from PIL import ImageFont

Font = ImageFont.FreeTypeFont
_NO_SUCH_LETTER = "\uffff"


@cache
def font(size: int, bold: bool = False) -> Font:
    path = Path(__file__).parent / "fonts" / ("DejaVuSansCondensed-Bold.ttf" if bold else "DejaVuSans.ttf")
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def can_draw(text: str) -> bool:
    return all(map(_has_glyph, normalize("NFC", text)))


def drawable(text: str) -> str:
    """Letters that the font lacks become their Unicode numbers: as boxes they would all look alike."""
    return "".join(
        letter if _has_glyph(letter) else f"[{ord(letter):X}]" for letter in normalize("NFC", text)
    )


def width(text: str, face: Font) -> float:
    # Monochrome hinting spaces letters differently, so take the wider.
    return max(face.getlength(text, "1"), face.getlength(text, "L"))


def shorten(text: str, face: Font, room: float) -> str:
    """Drops the middle, since codes mostly differ at their ends."""
    if width(text, face) <= room:
        return text
    keep = min(len(text) // 2, int(room / face.size * 2))
    while keep > 1 and width(f"{text[:keep]}…{text[-keep:]}", face) > room:
        keep -= 1
    return f"{text[:keep]}…{text[-keep:]}"


@lru_cache(maxsize=256)
def wrap(text: str, face: Font, room: float) -> tuple[str, ...]:
    """Breaks at spaces, and inside a word only if it is longer than a line."""
    rows = [""]
    for word in filter(None, text.split(" ")):  # not at a no-break space, as French has before a colon
        joined = f"{rows[-1]} {word}".lstrip()
        if width(joined, face) <= room:
            rows[-1] = joined
            continue
        if rows[-1]:
            rows.append("")
        for letter in [word] if width(word, face) <= room else word:
            if width(rows[-1] + letter, face) > room:
                rows.append("")
            rows[-1] += letter
    return tuple(rows)


@lru_cache(maxsize=1024)
def _has_glyph(letter: str) -> bool:
    face = font(16)
    is_printable = letter.isprintable() or letter == "\N{NO-BREAK SPACE}"
    return is_printable and bytes(face.getmask(letter)) != bytes(face.getmask(_NO_SUCH_LETTER))
