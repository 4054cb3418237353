"""One screen, before it has a size."""

from dataclasses import dataclass
from typing import NamedTuple


class Keys(NamedTuple):
    """What each button does; blank if nothing."""

    back: str = ""
    next: str = ""
    select: str = ""


class Gauge(NamedTuple):
    """A reading, and the band that it should stay in."""

    value: float
    low: float
    high: float


NO_KEYS = Keys()


@dataclass(frozen=True)
class View:
    title: str
    keys: Keys = NO_KEYS
    headline: str = ""
    lines: tuple[str, ...] = ()  # paragraphs; what does not fit goes on further pages
    details: tuple[str, ...] = ()  # more paragraphs, paler
    items: tuple[str, ...] = ()  # a menu; a line break in an entry starts a new row
    note: str = ""  # the last row, if there is room
    code: str = ""  # beside the title, as a reminder; it is shortened if it must be
    tone: str = "plain"  # or an outcome; it only repeats in colour what the words say
    cursor: int = 0  # the item or page, modulo their number
    must_read: bool = False  # the right button turns the pages, and acts only on the last
    progress: float | None = None
    gauge: Gauge | None = None
    tiles: tuple[tuple[float | None, ...], ...] = ()  # a filter's tile dimensions
    trace: tuple[float, ...] = ()  # a spectrum
    warning: str = ""  # in place of the title
    simulated: bool = False

    def text(self) -> list[str]:
        """For screen readers and terminals."""
        items = [" ".join(item.split("\n")) for item in self.items]
        if items:
            items[self.cursor % len(items)] = f"> {items[self.cursor % len(items)]}"
        title = self.warning or f"{self.title} {self.code}".strip()
        return [
            line for line in (title, self.headline, *self.lines, *self.details, *items, self.note) if line
        ]
