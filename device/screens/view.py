"""One screen, before it has a size."""

from dataclasses import dataclass
from typing import NamedTuple


class Keys(NamedTuple):
    """What each button does; blank if nothing."""

    back: str = ""
    next: str = ""
    select: str = ""


NO_KEYS = Keys()


@dataclass(frozen=True)
class View:
    title: str
    keys: Keys = NO_KEYS
    tone: str = "plain"  # or an outcome; it only repeats in colour what the words say
    headline: str = ""
    lines: tuple[str, ...] = ()  # paragraphs; what does not fit goes on further pages
    items: tuple[str, ...] = ()
    cursor: int = 0  # the item or page, modulo their number
    progress: float | None = None
    tiles: tuple[tuple[float | None, ...], ...] = ()  # a filter's tile dimensions
    trace: tuple[float, ...] = ()  # a spectrum
    simulated: bool = False

    def text(self) -> list[str]:
        """For screen readers and terminals."""
        marked = [
            f"> {item}" if at == self.cursor % len(self.items) else item for at, item in enumerate(self.items)
        ]
        return [line for line in (self.title, self.headline, *self.lines, *marked) if line]
