"""What drove a model's answer: bands of a spectrum, or tiles of a filter."""

from models.records.message import Finite, Message

Grid = list[list[Finite | None]]  # 6 x 6; None in the corners, and where there is no value


class Band(Message, frozen=True, kw_only=True):
    shift_cm1: int
    intensity: str  # "high" or "low", against the training mean
    share: Finite  # of the leading class's margin


class Region(Message, frozen=True, kw_only=True):
    row: int  # from 1
    column: int
    name: str
    ratio: Finite | None


class Explanation(Message, frozen=True, kw_only=True, omit_defaults=True):
    summary: str  # one line, for a person
    bands: list[Band] | None = None
    dimensions: Grid | None = None
    reference: str | None = None  # what `ratio` divides by
    ratio: Grid | None = None
    region: Region | None = None  # the tile that changed most
    first_test: str | None = None  # the id of the record that is the reference
