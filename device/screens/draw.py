"""Draws a View. One layout serves both displays; only its measures differ."""

from dataclasses import dataclass

from PIL import Image, ImageDraw

from device.languages import _
from device.screens.lettering import Font, drawable, font, shorten, width, wrap
from device.screens.view import Gauge, View

WHITE, BLACK, GREY, PALE, YELLOW = "#ffffff", "#000000", "#30363d", "#aab4be", "#ffd84d"
# A result is blue: green would read as "healthy", whatever the label.
TONES = {
    "plain": "#1d3f52",
    "result": "#0b57d0",
    "refer": "#8a5200",
    "invalid": "#6b3fa0",
    "fault": "#b3261e",
}


@dataclass(frozen=True)
class Measures:
    margin: int
    bar: int  # the height of the title, and of the buttons' captions
    row: int
    text: int  # font sizes
    small: int
    headlines: tuple[int, ...]  # the first that fits is used
    headline_rows: int
    figure: int


LARGE = Measures(8, 28, 21, 16, 13, (36, 28, 23, 19), 3, 64)
SMALL = Measures(0, 10, 11, 9, 9, (17, 13, 10), 2, 0)


def render(view: View, size: tuple[int, int], mode: str) -> Image.Image:
    return Page(view, size, mode).image


class Page:
    """The image, how many pages the text takes, and the buttons' captions as drawn."""

    def __init__(self, view: View, size: tuple[int, int], mode: str) -> None:
        self.image = Image.new(mode, size)
        self.pages = 1
        self.keys = view.keys
        self._view = view
        self._pen = ImageDraw.Draw(self.image)
        self._mono = mode == "1"
        self._measures = measures = LARGE if size[1] >= 200 else SMALL
        self._left, self._right = measures.margin, size[0] - measures.margin
        self._room = self._right - self._left
        self._top = measures.bar + max(measures.margin // 2, 1)
        self._bottom = size[1] - measures.bar + (0 if measures.margin else 1)
        self._face = font(measures.text)
        self._title()
        if view.progress is not None:
            self._progress(view.progress)
        if view.gauge:
            self._gauge(view.gauge)
        if view.note and not self._mono:
            self._bottom -= measures.row
            self._note(self._bottom)
        if view.items:
            self._menu()
        else:
            self._paragraphs()
        self._keys()

    def _title(self) -> None:
        view, bar, right = self._view, self._measures.bar, self.image.width
        fill, ink = (WHITE, BLACK) if self._mono else (TONES["fault" if view.warning else view.tone], WHITE)
        if view.warning and self._mono:  # inverted, to catch the eye
            fill, ink = ink, fill
        self._pen.rectangle((0, 0, right, bar - 1), fill)
        if view.simulated:
            mark, face = _("SIM") if self._mono else _("SIMULATED"), font(min(self._measures.small, 11), True)
            start = right - int(width(mark, face)) - (3 if self._mono else 8)
            self._pen.rectangle((start, 0, right, bar - 1), BLACK if self._mono else YELLOW)
            self._write(mark, (start + right) / 2 + 1, 0, bar, face, WHITE if self._mono else BLACK, "m")
            right = start
        title, code = (f"! {view.warning}", "") if view.warning else (view.title, drawable(view.code))
        title, room = f"{title} " if title and code else title, right - self._left - 2
        face = font(self._measures.text, not self._mono)
        if width(title + code, face) > room:
            face = font(self._measures.small, not self._mono)
        code = shorten(code, face, room - width(title, face)) if code else ""
        self._write(shorten(title + code, face, room), self._left + 1, 0, bar, face, ink)

    def _keys(self) -> None:
        if self._view.must_read and self._view.cursor + 1 < self.pages:
            self.keys = self.keys._replace(select=_("More"))
        elif self.pages > 1 and not self._view.must_read:
            self.keys = self.keys._replace(next=_("More"))
        bar, third = self._measures.bar, self.image.width / 3
        top = self.image.height - bar
        for at, caption in enumerate(self.keys):
            if not caption:
                continue
            left, right = at * third + 1, (at + 1) * third - 2
            if self._mono:
                self._pen.rectangle((left - 1, top + 1, right, top + bar), WHITE)
            else:
                self._pen.rounded_rectangle((left + 1, top + 2, right, top + bar - 2), 5, GREY)
            face, ink = font(self._measures.small), BLACK if self._mono else WHITE
            middle = (left + right) / 2 + 1
            self._write(
                shorten(caption, face, third - 2), middle, top + (1 if self._mono else 0), bar, face, ink, "m"
            )

    def _bar(self) -> tuple[int, int]:
        """Draws an empty bar below the text. Returns its top and its bottom."""
        height = self._measures.row * 2 // 3
        self._bottom -= height + self._measures.margin + 2
        self._pen.rectangle((self._left, self._bottom, self._right - 1, self._bottom + height), outline=WHITE)
        return self._bottom, self._bottom + height

    def _along_bar(self, fraction: float) -> float:
        return self._left + (self._room - 1) * min(max(fraction, 0), 1)

    def _progress(self, fraction: float) -> None:
        top, bottom = self._bar()
        self._pen.rectangle((self._left, top, self._along_bar(fraction), bottom), WHITE)

    def _gauge(self, gauge: Gauge) -> None:
        """The band is in the middle, between two posts."""
        (top, bottom), inset = self._bar(), self._measures.row // 5
        value, low, high = (self._along_bar(each / (gauge.low + gauge.high)) for each in gauge)
        if not self._mono:
            self._pen.rectangle((low, top + 1, high, bottom - 1), TONES["result"])
        self._pen.rectangle((self._left, top + inset, value, bottom - inset), WHITE)
        for post in (low, high):
            self._pen.rectangle((post - 1, top - inset, post, bottom + inset - 1), WHITE)

    def _note(self, top: int) -> None:
        face = font(self._measures.small)
        note = shorten(drawable(self._view.note), face, self._room)
        self._write(note, self._left, top, self._measures.row, face, PALE)

    def _rows(self, text: str, room: float) -> list[str]:
        return [row for line in text.split("\n") for row in wrap(drawable(line), self._face, room)]

    def _menu(self) -> None:
        """An entry takes as many rows as it needs, since two codes may differ in any letter."""
        view, row, gap, top = self._view, self._measures.row, self._measures.margin // 2, self._top
        indent, cursor = self._measures.text * 0.8, view.cursor % len(view.items)

        def rows(at: int) -> list[str]:
            return self._rows(view.items[at], self._room - indent - 3)

        spare = max((self._bottom - top) // row - len(rows(cursor)), 0)  # the chosen entry comes first
        for text in [text for line in view.lines for text in self._rows(line, self._room)][:spare]:
            self._write(text, self._left, top, row, self._face, YELLOW)
            top += row

        # The chosen entry, the one after it, those before it, and then more after it.
        shown, space = [cursor], self._bottom - top - len(rows(cursor)) * row - gap
        following = range(cursor + 1, len(view.items))
        for neighbours in (following[:1], range(cursor - 1, -1, -1), following[1:]):
            for at in neighbours:
                height = len(rows(at)) * row + gap
                if height > space or not {at - 1, at + 1} & {*shown}:
                    break
                shown.append(at)
                space -= height
        if len(shown) < len(view.items):
            span, x = (self._bottom - top - 2) / len(view.items), self.image.width - 2
            self._pen.rectangle((x, top + min(shown) * span, x + 1, top + (max(shown) + 1) * span), WHITE)
        for at in sorted(shown):
            texts = rows(at)[: (self._bottom - top) // row]
            if at == cursor:
                self._pointer(top, len(texts) * row + gap)
            for text in texts:
                ink = BLACK if at == cursor and not self._mono else WHITE
                self._write(text, self._left + indent, top + gap // 2, row, self._face, ink)
                top += row
            top += gap

    def _pointer(self, top: int, height: int) -> None:
        left, middle, half = (
            self._left,
            top + (self._measures.row + self._measures.margin // 2) // 2,
            self._measures.text * 0.3,
        )
        if not self._mono:
            self._pen.rounded_rectangle((left - 4, top, self._right, top + height - 1), 5, WHITE)
        arrow = [(left, middle - half), (left, middle + half), (left + half * 1.5, middle)]
        self._pen.polygon(arrow, WHITE if self._mono else BLACK)

    def _paragraphs(self) -> None:
        """The headline stays on every page, so that no page is read without it."""
        view, row = self._view, self._measures.row
        # The small display has no row kept for the note, but nothing is confirmed unseen.
        needed_note = (view.note,) if view.note and self._mono and view.must_read else ()
        paragraphs = [self._rows(line, self._room) for line in (*view.lines, *view.details, *needed_note)]
        top = self._headline([len(rows) for rows in paragraphs]) if view.headline else self._top
        figure = self._measures.figure if view.tiles or view.trace else 0
        if figure and self._bottom - top - figure >= 3 * row:
            self._bottom -= figure + 4
            (self._tiles if view.tiles else self._trace)(self._bottom + 2, figure)
        fit = max(1, (self._bottom - top) // row)
        pages: list[list[tuple[str, str]]] = [[]]
        for number, rows in enumerate(paragraphs):
            if pages[-1] and len(pages[-1]) + len(rows) > fit >= len(rows):
                pages.append([])  # keep a paragraph whole where it can be
            for text in rows:
                if len(pages[-1]) == fit:
                    pages.append([])
                pages[-1].append((text, WHITE if number < len(view.lines) else PALE))
        self.pages = len(pages)
        page = pages[view.cursor % self.pages]
        for at, (text, ink) in enumerate(page):
            self._write(text, self._left, top + at * row, row, self._face, ink)
        if view.note and self._mono and not needed_note and len(page) < fit:
            self._note(top + (fit - 1) * row)

    def _headline(self, paragraph_rows: list[int]) -> int:
        """As large as leaves room for all the text, or if that cannot be, for its first paragraph. Returns its end."""
        text, most, row = drawable(self._view.headline), self._measures.headline_rows, self._measures.row
        space = self._bottom - self._top - self._measures.margin // 2
        needed = sum(paragraph_rows if (sum(paragraph_rows) + 1) * row <= space else paragraph_rows[:1]) * row
        for size in self._measures.headlines:
            face, height = font(size, True), round(size * 1.15) if size > row else row
            rows = list(wrap(text, face, self._room))
            if len(rows) == 1 and height + needed <= space:
                break
        if len(rows) > most:
            rows[most - 1 :] = [shorten(" ".join(rows[most - 1 :]), face, self._room)]
        for at, line in enumerate(rows):
            self._write(line, self._left, self._top + at * height, height, face, WHITE)
        return self._top + len(rows) * height + self._measures.margin // 2

    def _tiles(self, top: int, height: int) -> None:
        """Brighter tiles have a higher dimension."""
        side = height // len(self._view.tiles)
        left = (self.image.width - side * len(self._view.tiles)) // 2
        for row, values in enumerate(self._view.tiles):
            for column, value in enumerate(values):
                if value:
                    level = round(40 + 215 * min(value / 2, 1) ** 2)
                    x, y = left + column * side, top + row * side
                    self._pen.rectangle(
                        (x, y, x + side - 2, y + side - 2), f"#{level:02x}{level:02x}{level:02x}"
                    )

    def _trace(self, top: int, height: int) -> None:
        trace = self._view.trace
        low, span = min(trace), (max(trace) - min(trace)) or 1.0
        step = self._room / max(len(trace) - 1, 1)
        points = [
            (self._left + at * step, top + height * (1 - (y - low) / span)) for at, y in enumerate(trace)
        ]
        self._pen.line(points, "#8ecbff")

    def _write(
        self, text: str, x: float, top: int, height: int, face: Font, ink: str, align: str = "l"
    ) -> None:
        baseline = top + round((height + face.size * 0.62) / 2)
        if align == "m":
            x -= self._pen.textlength(text, face) / 2
        self._pen.text((round(x), baseline), text, WHITE if self._mono and ink != BLACK else ink, face, "ls")
