"""When two spellings mean the same thing, on a device, in a fleet and in a cohort."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

_SPACE_WITHIN_A_WORD = re.compile(r"(?<!\d) | (?!\d)")


def code_key(code: str) -> str:
    """The same for codes that differ only in case, spaces or how Unicode spells them.

    A space between two digits counts, since "P1 12" and "P11 2" are two people.
    """
    if not code.isascii():
        letters = unicodedata.normalize("NFKC", code)
        code = "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")
    key = " ".join(code.casefold().split())
    return _SPACE_WITHIN_A_WORD.sub("", key) if " " in key else key


def fold(name: str) -> str:
    """As `code_key`, but no space counts. For names of classes and columns, and for finding possible overlap."""
    return code_key(name).replace(" ", "")


def respell(names: Sequence[str], key: Callable[[str], str] = fold) -> list[str]:
    """Each name in the commonest spelling of those that share its key."""
    counts = Counter(names)
    chosen: dict[str, str] = {}
    # Ties go by the spelling itself, so that the order of rows does not matter.
    for name in sorted(counts, key=lambda name: (counts[name], name)):
        chosen[key(name)] = " ".join(unicodedata.normalize("NFC", name).split())
    spellings = {name: chosen[key(name)] for name in counts}
    return [spellings[name] for name in names]
