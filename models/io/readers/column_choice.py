"""Choosing the axis and the intensities among a block's columns, by their names or else their values."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from models.errors import InputError
from models.io.readers import vocabulary
from models.io.readers.blocks import Block
from models.io.readers.column_names import find_labels
from models.io.readers.options import NM, PIXEL, SHIFT, ReadOptions
from models.io.readers.traces import could_be_shift, is_index, is_ordered
from models.io.readers.vocabulary import Role
from models.records.samples import Floats

SEPARATE_AXIS = "; if the axis is in another file, give --axis"


class _Rank(IntEnum):
    """How good an axis a column's name makes it. The highest present is taken."""

    NONE = 0
    ABSOLUTE = 1  # as B&W Tek's "Wavenumber" is
    PIXEL = 2
    NM = 3
    SHIFT = 4
    NAMED_SHIFT = 5
    ASKED_FOR = 6


@dataclass(frozen=True)
class Choice:
    x: int
    y: list[int]
    coordinates: list[int]  # in a long map, what tells one spectrum's rows from the next's
    unit: str | None
    quantity: str | None  # the axis's label, if that has no unit and seems to name something else
    technique: str | None
    note: str | None
    names: list[str]  # of the `y` columns


def choose_columns(block: Block, options: ReadOptions) -> list[Choice]:
    """One choice, or several where each spectrum has an axis column of its own."""
    values = block.values
    used: list[int] = np.flatnonzero(np.isfinite(values).any(axis=0)).tolist()
    if used and block.spells_nan:  # a failed capture is a sample too, and will be invalid
        used = sorted({*used, *(at for at in range(used[0], block.width) if at not in block.faults)})
    if len(used) < 2:
        raise InputError(next(iter(block.faults.values()), "it has only one column of numbers"), "wrong_kind")
    labels = find_labels(block, used, must_match=not options.y_column)
    units = {at: next(filter(None, map(vocabulary.unit_of, labels[at])), None) for at in used}
    roles = {at: _role(labels[at]) for at in used}
    named = {at: _axis_rank(values[:, at], labels[at], units[at], options) for at in used}
    if best := max(named.values()):
        axes = [at for at in used if named[at] == best]
    else:
        axes = _unnamed_axes(values, [at for at in used if roles[at] < Role.INTENSITY] or used, options)
    others = [
        at
        for at in used
        if at not in axes and not named[at] and not (units[at] and is_ordered(values[:, at]))
    ]
    choices = []
    for x, stop in zip(axes, [*axes[1:], block.width], strict=True):
        candidates = [at for at in others if x < at < stop] or (others if len(axes) == 1 else [])
        y = _chosen_by_user(options.y_column, labels, used) if options.y_column else _best(candidates, roles)
        if not y or x in y:
            raise InputError("it is unclear which column is the axis and which the intensity", "ambiguous")
        if fault := next((block.faults[at] for at in (x, *y) if at in block.faults), None):
            raise InputError(fault, "damaged")
        x_label, y_label = (" ".join(reversed(labels[at])).strip() for at in (x, y[0]))
        choices.append(
            Choice(
                x,
                y,
                [at for at in others if at < axes[0] and at not in y and _is_coordinate(values[:, at])],
                units[x],
                vocabulary.other_quantity(labels[x], roles[y[0]]),
                y_label if roles[y[0]] == Role.NOT_RAMAN else None,
                f"The axis is column {x_label or x + 1!r} and the intensity {y_label or y[0] + 1!r}."
                if len(axes) == 1 and len(used) > len(y) + 1
                else None,
                [labels[at][-1] if labels[at] else "" for at in y],
            )
        )
    return choices


def _role(labels: list[str]) -> Role:
    return next((role for role in map(vocabulary.role_of, labels) if role != Role.UNKNOWN), Role.UNKNOWN)


def _axis_rank(column: Floats, labels: list[str], unit: str | None, options: ReadOptions) -> _Rank:
    """A sample's name may mention a unit, so its values count too."""
    is_wave = "wave" in map(vocabulary.tidy, labels)
    if not (unit in (SHIFT, NM, PIXEL) or (is_wave and not unit)) or not is_ordered(column):
        return _Rank.NONE
    if unit == SHIFT and not could_be_shift(column[np.isfinite(column)]):
        return _Rank.ABSOLUTE
    if unit and unit == options.x_unit:
        return _Rank.ASKED_FOR
    if unit == SHIFT and "shift" in "".join(labels).lower():
        return _Rank.NAMED_SHIFT
    return {PIXEL: _Rank.PIXEL, NM: _Rank.NM}.get(unit or SHIFT, _Rank.SHIFT)


def _unnamed_axes(values: Floats, columns: list[int], options: ReadOptions) -> list[int]:
    ordered = [at for at in columns if is_ordered(values[:, at])]
    at = columns.index(ordered[0]) if ordered else 0
    before, following = columns[:at], columns[at + 1 :]
    if not ordered or (following and not all(_is_coordinate(values[:, at]) for at in before)):
        raise InputError("its first column is not in order, as an axis is" + SEPARATE_AXIS, "wrong_kind")
    first, *rest = ordered
    if rest and len(following) > 1 and rest[0] == following[0] and rest != following:
        if is_index(values[:, first]):
            return [rest[0]]
        if not options.y_column:
            raise InputError(
                "two columns could be the axis; name them in a header row" + SEPARATE_AXIS, "ambiguous"
            )
    return ordered if ordered == columns[::2] and len(columns) % 2 == 0 else [first]


def _is_coordinate(column: Floats) -> bool:
    return bool((np.diff(column) == 0).mean() > 0.7)


def _best(candidates: list[int], roles: dict[int, Role]) -> list[int]:
    best = max((roles[at] for at in candidates), default=Role.OTHER)
    return [at for at in candidates if roles[at] == best and (best or len(candidates) == 1)]


def _chosen_by_user(name: str, labels: list[list[str]], used: list[int]) -> list[int]:
    found = [at for at in used if vocabulary.tidy(name) in map(vocabulary.tidy, labels[at])]
    found = found or [at for at in used if str(at + 1) == name]
    if not found:
        known = ", ".join(labels[at][0] if labels[at] else str(at + 1) for at in used[:12])
        raise InputError(f"it has no column {name!r} of numbers; it has {known}")
    return found
