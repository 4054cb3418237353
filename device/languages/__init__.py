"""The display's language. Each one but English is a gettext catalogue in this folder, read as it is."""

import gettext
import io
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
SOURCE_LANGUAGE = "en"

_in_use = gettext.NullTranslations()


def languages() -> list[str]:
    return [SOURCE_LANGUAGE, *sorted(path.stem for path in FOLDER.glob("*.po"))]


def use_language(name: str) -> None:
    """For the whole process. What a catalogue lacks stays in English."""
    global _in_use
    _in_use = _catalogue(name)


def _(text: str, **values: object) -> str:
    translated = _in_use.gettext(text) if text else ""
    if not values:
        return translated
    try:
        return translated.format(**values)
    except (LookupError, ValueError):  # a translator's slip must not take the display down
        return text.format(**values)


def later(text: str) -> str:
    """Marks text in a table, which is translated when it is shown."""
    return text


@cache
def _catalogue(name: str) -> gettext.NullTranslations:
    if name == SOURCE_LANGUAGE:
        return gettext.NullTranslations()
    import polib

    return gettext.GNUTranslations(io.BytesIO(polib.pofile(str(FOLDER / f"{name}.po")).to_binary()))
