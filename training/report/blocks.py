"""What a section is made of. Every string is text: only the template writes markup."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from training.evaluate.statistics import Estimate


@dataclass(frozen=True)
class MatrixCell:
    """A cell of a confusion matrix, shaded by its share of the row."""

    value: int
    share: float
    kind: str  # its style: "right", "wrong" or "neither"


Cell = str | int | Estimate | MatrixCell | None


@dataclass(frozen=True)
class Table:
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]  # the first cell heads its row
    note: str = ""
    prose: bool = False  # its cells are words rather than numbers


@dataclass(frozen=True)
class Picture:
    title: str
    uri: str
    note: str = ""


@dataclass(frozen=True)
class Key:
    symbol: str
    colour: str
    text: str


@dataclass(frozen=True)
class Plot:
    """Panels that stand side by side where there is room."""

    title: str
    panels: Sequence[Picture]
    keys: Sequence[Key] = ()
    note: str = ""


@dataclass(frozen=True)
class FlowBox:
    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Flow:
    """Steps from the top down, and then the branches of the last."""

    title: str
    steps: Sequence[FlowBox]
    branches: Sequence[FlowBox]


@dataclass(frozen=True)
class Strip:
    """Small pictures side by side, each titled, under one heading."""

    heading: str
    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Download:
    name: str
    uri: str


Block = str | Table | Plot | Flow | Strip | Download


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
