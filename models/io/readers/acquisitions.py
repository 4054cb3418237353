"""From the samples found in files to entries, joining the spectra that are acquisitions of one test."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from models.errors import InputError
from models.io.readers.traces import MIN_POINTS
from models.records.identity import fold
from models.records.samples import Assay, Entry, Sample, Spectrum


class Found(NamedTuple):
    source: str
    origin: str  # the row, or the file in a folder, that it came from
    assay: Assay
    sample: Sample | Callable[[], Sample] | InputError  # a photo is loaded only when it is needed
    columns: Mapping[str, str]


def join_tests(found: Sequence[Found]) -> list[Found]:
    """Spectra that share a subject and a `test` value become one, in the first one's place."""
    tests: dict[object, list[Found]] = {}
    for at, item in enumerate(found):
        test = item.columns.get("test") if item.assay == "spectrum" else None
        tests.setdefault((fold(item.columns.get("subject", "")), test) if test else at, []).append(item)
    return [items[0] if len(items) == 1 else _join_test(items) for items in tests.values()]


def as_entries(found: Sequence[Found], rows_are_subjects: bool) -> list[Entry]:
    # What could not be read is counted with the rest, so that it does not pass for a mixture of assays.
    usual = next((item.assay for item in found if not isinstance(item.sample, InputError)), found[0].assay)
    entries = []
    for source, origin, assay, sample, columns in found:
        if rows_are_subjects and "subject" not in columns:
            columns = {**columns, "subject": origin}
        if isinstance(sample, InputError):
            entries.append(Entry(source, usual, partial(_raise, str(sample), sample.code), columns))
        else:
            entries.append(
                Entry(source, assay, sample if callable(sample) else partial(_held, sample), columns)
            )
    return entries


def _join_test(items: list[Found]) -> Found:
    first = items[0]
    for item in items:
        if isinstance(item.sample, InputError):
            return first._replace(sample=item.sample)
        if fold(item.columns.get("label", "")) != fold(first.columns.get("label", "")):
            message = f"{item.source}: it has the same `test` as {first.source}, but another label"
            return first._replace(sample=InputError(message, "ambiguous"))
    joined = _join_spectra([cast(Spectrum, item.sample) for item in items])
    if len(joined.shift_cm1) < MIN_POINTS:
        return first._replace(
            sample=InputError(f"{first.source}: this test's spectra have no range in common")
        )
    return first._replace(sample=joined)


def _join_spectra(spectra: list[Spectrum]) -> Spectrum:
    """On the first one's axis, within the range that all of them cover."""
    axis = spectra[0].shift_cm1
    if all(other.shift_cm1 is axis or np.array_equal(other.shift_cm1, axis) for other in spectra):
        counts = np.concatenate([other.counts for other in spectra])
    else:
        low = max(other.shift_cm1[0] for other in spectra)
        high = min(other.shift_cm1[-1] for other in spectra)
        axis = axis[(low <= axis) & (axis <= high)]
        counts = np.array(
            [np.interp(axis, other.shift_cm1, row) for other in spectra for row in other.counts]
        )
    saturated, simulated = (
        any(other.saturated for other in spectra),
        any(other.simulated for other in spectra),
    )
    return Spectrum(axis, counts, saturated, simulated)


def _held(sample: Sample) -> Sample:
    return sample


def _raise(message: str, code: str) -> Sample:
    raise InputError(message, code)
