"""What every figure shares: one size and style, colours that the colour-blind can tell apart, and safe labels."""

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
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from models.io.console import printable
from training.evaluate.statistics import Estimate
from training.report.blocks import Picture, data_uri

WIDTH_IN = 7.2
BLUE, VERMILION, GREY = "#0072b2", "#d55e00", "#666666"
# Okabe and Ito's palette, less its yellow, which is lost on white. Shapes repeat the difference for grey print.
_COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", VERMILION, "#000000")
_MARKERS = "os^DvPX<>p"
_STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a `$` in a label is a dollar
    "svg.fonttype": "none",  # the browser draws the text, so every script that it has a font for is legible
    "svg.hashsalt": "breathprint",
    "savefig.dpi": 200,
    "savefig.bbox": "tight",  # layout can leave a label over the edge
    "savefig.pad_inches": 0.05,
}


@contextmanager
def plot_style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own settings, such as TeX, must not change the report
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def new_figure(height_in: float) -> Figure:
    return Figure((WIDTH_IN, height_in), layout="constrained")


def picture(figure: Figure, title: str, note: str = "") -> Picture:
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Picture(title, data_uri("image/svg+xml", stream.getvalue()), note)


def colour(level: int) -> str:
    return _COLOURS[level % len(_COLOURS)]


def shades(count: int) -> list[str]:
    """From dark to light, for levels that have an order."""
    return [to_hex(matplotlib.colormaps["viridis"](0.8 * at / max(count - 1, 1))) for at in range(count)]


def marker(level: int) -> str:
    return _MARKERS[level % len(_MARKERS)]


def key(level: int, label: str, ink: str | None = None) -> Line2D:
    return Line2D(
        [], [], color=ink or colour(level), marker=marker(level), linestyle="", markersize=5, label=label
    )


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
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def error_bars(axes: Axes, at: Sequence[float], estimates: Sequence[Estimate], **style: Any) -> None:
    reach = [[max(value - low, 0), max(high - value, 0)] for value, low, high in estimates]
    values = [estimate.value for estimate in estimates]
    axes.errorbar(at, values, list(zip(*reach, strict=True)), elinewidth=1, capsize=2, markersize=5, **style)
