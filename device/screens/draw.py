"""Draws a View. One layout serves both displays; only its measures differ."""

from dataclasses import dataclass

from PIL import Image, ImageDraw

from device.screens.lettering import Font, drawable, font, shorten, width, wrap
from device.screens.view import View
from device.screens.wording import MORE, SIMULATED, SIMULATED_SHORT

WHITE, BLACK, GREY, YELLOW = "#ffffff", "#000000", "#30363d", "#ffd84d"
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
    def __init__(self, view: View, size: tuple[int, int], mode: str) -> None:
        self.image = Image.new(mode, size)
        self.pages = 1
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
        if view.items:
            self._menu()
        else:
            self._paragraphs()
        self._keys()

    def _title(self) -> None:
        bar, right = self._measures.bar, self.image.width
        fill, ink = (WHITE, BLACK) if self._mono else (TONES[self._view.tone], WHITE)
        self._pen.rectangle((0, 0, right, bar - 1), fill)
        if self._view.simulated:
            mark, face = (
                SIMULATED_SHORT if self._mono else SIMULATED,
                font(min(self._measures.small, 12), True),
            )
            start = right - int(width(mark, face)) - (3 if self._mono else 10)
            self._pen.rectangle((start, 0, right, bar - 1), BLACK if self._mono else YELLOW)
            self._write(mark, (start + right) / 2 + 1, 0, bar, face, WHITE if self._mono else BLACK, "m")
            right = start
        title, room = drawable(self._view.title), right - self._left - 2
        face = font(self._measures.text, not self._mono)
        if width(title, face) > room:
            face = font(self._measures.small, not self._mono)
        self._write(shorten(title, face, room), self._left + 1, 0, bar, face, ink)

    def _keys(self) -> None:
        keys = self._view.keys._replace(next=MORE) if self.pages > 1 else self._view.keys
        bar, third = self._measures.bar, self.image.width / 3
        top = self.image.height - bar
        for at, caption in enumerate(keys):
            if not caption:
                continue
            left, right = at * third + 1, (at + 1) * third - 2
            if self._mono:
                self._pen.rectangle((left - 1, top + 1, right, top + bar), WHITE)
            else:
                self._pen.rounded_rectangle((left + 1, top + 2, right, top + bar - 2), 5, GREY)
            face, ink = font(self._measures.small), BLACK if self._mono else WHITE
            self._write(caption, (left + right) / 2 + 1, top + (1 if self._mono else 0), bar, face, ink, "m")

    def _progress(self, fraction: float) -> None:
        height = self._measures.row * 2 // 3
        self._bottom -= height + self._measures.margin + 2
        box = (self._left, self._bottom, self._right - 1, self._bottom + height)
        self._pen.rectangle(box, outline=WHITE)
        self._pen.rectangle(
            (*box[:2], self._left + (self._room - 1) * min(max(fraction, 0), 1), box[3]), WHITE
        )

    def _menu(self) -> None:
        view, row = self._view, self._measures.row + self._measures.margin // 2
        top = self._top
        for line in view.lines:
            self._write(
                shorten(drawable(line), self._face, self._room), self._left, top, row, self._face, YELLOW
            )
            top += row
        visible = (self._bottom - top) // row
        cursor = view.cursor % len(view.items)
        first = max(0, min(cursor - visible + 2, cursor, len(view.items) - visible))
        scrolls = len(view.items) > visible
        right = self._right - (4 if scrolls else 0)
        for at, item in enumerate(view.items[first : first + visible]):
            chosen, y = first + at == cursor, top + at * row
            indent = self._measures.text * 0.8
            if chosen:
                middle, half = y + row // 2, self._measures.text * 0.3
                if not self._mono:
                    self._pen.rounded_rectangle((self._left - 4, y, right, y + row - 1), 5, WHITE)
                arrow = [
                    (self._left, middle - half),
                    (self._left, middle + half),
                    (self._left + half * 1.5, middle),
                ]
                self._pen.polygon(arrow, WHITE if self._mono else BLACK)
            text = shorten(drawable(item), self._face, right - self._left - indent)
            self._write(
                text, self._left + indent, y, row, self._face, BLACK if chosen and not self._mono else WHITE
            )
        if scrolls:
            span, x = visible * row / len(view.items), self.image.width - 2
            self._pen.rectangle((x, top + first * span, x + 1, top + (first + visible) * span), WHITE)

    def _paragraphs(self) -> None:
        """The headline stays on every page, so that no page is read without it."""
        view, row = self._view, self._measures.row
        top = self._headline() if view.headline else self._top
        figure = self._measures.figure if view.tiles or view.trace else 0
        if figure and self._bottom - top - figure >= 3 * row:
            self._bottom -= figure + 4
            (self._tiles if view.tiles else self._trace)(self._bottom + 2, figure)
        fit = max(1, (self._bottom - top) // row)
        pages: list[list[str]] = [[]]
        for line in view.lines:
            rows = wrap(drawable(line), self._face, self._room)
            if pages[-1] and len(pages[-1]) + len(rows) > fit >= len(rows):
                pages.append([])  # keep a paragraph whole where it can be
            for text in rows:
                if len(pages[-1]) == fit:
                    pages.append([])
                pages[-1].append(text)
        self.pages = len(pages)
        for at, text in enumerate(pages[view.cursor % self.pages]):
            self._write(text, self._left, top + at * row, row, self._face, WHITE)

    def _headline(self) -> int:
        """Returns where it ends."""
        text, most = drawable(self._view.headline), self._measures.headline_rows
        for size in self._measures.headlines:
            face = font(size, True)
            rows = list(wrap(text, face, self._room))
            if len(rows) == 1:
                break
        if len(rows) > most:
            rows[most - 1 :] = [shorten(" ".join(rows[most - 1 :]), face, self._room)]
        height = round(size * 1.15) if size > self._measures.row else self._measures.row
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
