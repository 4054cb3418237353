"""Joining the spectra that are acquisitions of one test."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from models.errors import InputError
from models.io.readers.traces import MIN_POINTS
from models.records.identity import code_key, fold
from models.records.samples import Entry, Spectrum


def join_tests(entries: Sequence[Entry]) -> list[Entry]:
    """Spectra that share a subject and a `test` value become one, in the first one's place."""
    tests: dict[object, list[Entry]] = {}
    for at, entry in enumerate(entries):
        test = entry.columns.get("test") if entry.assay == Spectrum.assay else None
        tests.setdefault((code_key(entry.columns.get("subject", "")), test) if test else at, []).append(entry)
    return [
        replace(parts[0], load=partial(_join, parts)) if parts[1:] else parts[0] for parts in tests.values()
    ]


def _join(entries: list[Entry]) -> Spectrum:
    """On the first one's axis, within the range that all of them cover."""
    first, spectra = entries[0], [cast(Spectrum, entry.load()) for entry in entries]
    for entry in entries:
        if fold(entry.columns.get("label", "")) != fold(first.columns.get("label", "")):
            message = f"{entry.source}: it has the same `test` as {first.source}, but another label"
            raise InputError(message, "ambiguous")
    axis = spectra[0].shift_cm1
    low, high = max(other.shift_cm1[0] for other in spectra), min(other.shift_cm1[-1] for other in spectra)
    if axis[0] < low or high < axis[-1]:  # otherwise a table's tests go on sharing one array
        axis = axis[(low <= axis) & (axis <= high)]
    if len(axis) < MIN_POINTS:
        raise InputError(f"{first.source}: this test's spectra have no range in common")
    counts = np.array([np.interp(axis, other.shift_cm1, row) for other in spectra for row in other.counts])
    saturated = any(other.saturated for other in spectra)
    return Spectrum(axis, counts, saturated, any(other.simulated for other in spectra))
