"""What every plot shares: panels that fit a phone, one style, and colours that the colour-blind can tell apart.

Titles and keys are set by the page and not drawn, so users' names are never cut and wrap like other text.
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unicodedata import east_asian_width

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from models.io.console import printable
from training.evaluate.statistics import Estimate
from training.report.blocks import Key, Picture, data_uri

WIDTH_IN = 3.6  # on a screen of 390 px, text of 8.5 pt is then 12 px
BLUE, VERMILION, GREY = "#0072b2", "#d55e00", "#666666"
# Okabe and Ito's palette, less its yellow, which is lost on white. Shapes repeat the difference for grey print.
_COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", VERMILION, "#000000")
_MARKERS, _SYMBOLS = "os^DvPX<>*", "●■▲◆▼✚✖◄►★"
_STYLE: Any = {
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a `$` in a label is a dollar
    "svg.fonttype": "none",  # the browser draws the text, so every script that it has a font for is legible
    "svg.hashsalt": "breathprint",
    "savefig.dpi": 200,
}


@contextmanager
def plot_style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own settings, such as TeX, must not change the report
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def new_axes(height_in: float, left_in: float = 0.7, bottom_in: float = 0.45) -> Axes:
    """The margins are fixed, since finding them would draw the panel twice more."""
    width, height = WIDTH_IN - left_in - 0.22, height_in - bottom_in - 0.1
    place = (left_in / WIDTH_IN, bottom_in / height_in, width / WIDTH_IN, height / height_in)
    axes = Figure((WIDTH_IN, height_in)).add_axes(place)
    axes.locator_params(nbins=4)
    return axes


def panel(axes: Axes, title: str) -> Picture:
    stream, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Picture(title, data_uri("image/svg+xml", stream.getvalue()))


def colour(level: int) -> str:
    return _COLOURS[level % len(_COLOURS)]


def shades(count: int) -> list[str]:
    """From dark to light, for levels that have an order."""
    return [to_hex(matplotlib.colormaps["viridis"](0.8 * at / max(count - 1, 1))) for at in range(count)]


def marker(level: int) -> str:
    return _MARKERS[level % len(_MARKERS)]


def key(level: int, label: str, ink: str | None = None) -> Key:
    return Key(_SYMBOLS[level % len(_SYMBOLS)], ink or colour(level), label)


def short(text: str, width: int = 22) -> str:
    """Cut in the middle to about `width` Latin letters' room."""
    text = printable(text)
    if any(east_asian_width(letter) in "WF" for letter in text):
        width //= 2
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-(width - 1 - width // 2) :]}"


def short_names(names: Sequence[str], width: int = 22) -> list[str]:
    """Numbered if cutting has made two alike."""
    cut = [short(name, width) for name in names]
    return cut if len(set(cut)) == len(cut) else [f"{at}. {name}" for at, name in enumerate(cut, 1)]


def percent_axes(axes: Axes, which: str) -> None:
    for name in which:
        axis = getattr(axes, f"{name}axis")
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def error_bars(axes: Axes, at: Sequence[float], estimates: Sequence[Estimate], **style: Any) -> None:
    reach = [[max(value - low, 0), max(high - value, 0)] for value, low, high in estimates]
    values = [estimate.value for estimate in estimates]
    axes.errorbar(at, values, list(zip(*reach, strict=True)), elinewidth=1, capsize=2, markersize=5, **style)
