"""Instruments' text exports, in which the axis runs down a column."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from models.errors import InputError
from models.io.readers.blocks import Block, find_blocks, interruption
from models.io.readers.column_choice import SEPARATE_AXIS, Choice, choose_columns
from models.io.readers.numbers import BREAK, Numbers, small_number
from models.io.readers.options import SHIFT, ReadOptions
from models.io.readers.table import Table
from models.io.readers.traces import Traces, is_ordered, measured_points
from models.io.readers.vocabulary import read_facts
from models.records.identity import fold
from models.records.samples import Floats

_STRAY_STEPS = 50  # a first point this many steps from the second is a number in the header


def read_columns(table: Table, options: ReadOptions) -> list[Traces]:
    if listed := _read_list_in_a_cell(table):
        return [listed]
    found: list[Traces] = []
    for block in find_blocks(table, options.decimal):
        first = found[0] if found else None
        traces = [part for choice in choose_columns(block, options) for part in _read(block, choice, first)]
        if found and not _overlap(found[-1].x, traces[0].x):
            raise interruption(block)
        found += traces
    if not found:
        raise InputError(
            "it holds no spectrum (columns of numbers) and no cohort "
            "(a `file` column, or a column for each Raman shift)" + SEPARATE_AXIS,
            "wrong_kind",
        )
    return found


def _read_list_in_a_cell(table: Table) -> Traces | None:
    """Handheld instruments write settings, of which three are the ends of an even axis and all the intensities."""
    settings = {fold(row.first): row.cells[1] for row in table.head if row.text.count(BREAK) == 1}
    first, last = (small_number(settings.get(f"{end}wavenumber", "")) for end in ("first", "last"))
    if first is None or last is None or "intensities" not in settings:
        return None
    y, unread = Numbers(".").parse([settings["intensities"].strip(" ,").replace(",", BREAK)], [0])
    if unread:
        raise InputError(f"among its intensities, {unread[0].reason}", "damaged")
    laser_nm = read_facts([row.text for row in table.head], first, last).laser_nm
    return Traces(np.linspace(first, last, y.size), y, SHIFT, laser_nm)


def _read(block: Block, choice: Choice, first: Traces | None) -> Iterator[Traces]:
    """A header may be given once for all the blocks, so the `first` stands in for what this one lacks."""
    values = block.values
    if not (on_axis := np.isfinite(values[:, choice.x])).all():
        values = values[on_axis]
    notes = [choice.note] if choice.note else []
    if _starts_with_stray(values[:, choice.x]):
        notes.append(f"Row {block.first_row} is far off the axis, and was taken for part of the header.")
        values = values[1:]
    parts = _split_spectra(values, choice)
    x = parts[0][:, choice.x]
    facts = read_facts([row.text for row in (*block.above, *block.below)], x[0], x[-1])
    if facts.points and facts.points > len(block.values):
        shortfall = f"announces {facts.points} points, but there are {len(block.values)}"
        if block.open_ended:
            raise InputError(f"it is cut short: its header {shortfall}", "damaged")
        notes.append(f"The header {shortfall}.")
    if all(np.array_equal(part[:, choice.x], x) for part in parts):
        spectra = [(x, np.concatenate([part.T[choice.y] for part in parts]))]
    else:
        spectra = [(part[:, choice.x], part.T[choice.y]) for part in parts]
    for x, y in spectra:
        keep = measured_points(y, bridge=not block.spells_nan)
        yield Traces(
            x[keep],
            y if keep.all() else y[:, keep],
            choice.unit or facts.unit or choice.quantity or (first.unit if first else None),
            facts.laser_nm or (first.laser_nm if first else None),
            choice.technique or facts.technique or (first.technique if first else None),
            notes=tuple(notes),
            names=choice.names if len(parts) == 1 else (),
        )


def _starts_with_stray(x: Floats) -> bool:
    steps = np.abs(np.diff(x[:12]))
    return len(steps) > 5 and bool(steps[0] > _STRAY_STEPS * steps[1:].max() > 0)


def _split_spectra(values: Floats, choice: Choice) -> list[Floats]:
    """A long map starts a new spectrum where its coordinates change or its axis starts over."""
    x = values[:, choice.x]
    steps = np.diff(x)
    direction = np.sign(np.sign(steps).sum())
    starts_over = steps * direction < -0.5 * np.ptp(x)
    moves = (np.diff(values[:, choice.coordinates], axis=0) != 0).any(axis=1)
    parts = np.split(values, np.flatnonzero(starts_over | moves) + 1)
    axes = [part[:, choice.x] for part in parts]
    if len(axes[-1]) < len(axes[0]) and np.array_equal(axes[-1], axes[0][: len(axes[-1])]):
        raise InputError(
            f"it is cut short: its last spectrum has {len(axes[-1])} of {len(axes[0])} points", "damaged"
        )
    for before, after in pairwise(axes):
        if not _overlap(before, after):
            raise InputError(f"its axis jumps from {before[-1]:g} to {after[0]:g}", "damaged")
    if not all(map(is_ordered, axes)):
        raise InputError("its axis is not in order", "damaged")
    return parts


def _overlap(one: Floats, other: Floats) -> bool:
    """Whether these are the axes of two spectra, rather than two pieces of one."""
    # The bulk of each, since one mistyped value would stretch its range.
    (low, high), (other_low, other_high) = (
        np.sort(x)[[len(x) // 10, -1 - len(x) // 10]] for x in (one, other)
    )
    return bool(min(high, other_high) - max(low, other_low) > 0.5 * max(high - low, other_high - other_low))
