"""What `inspect` says of a file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from models.errors import InputError
from models.io.readers.any_format import read_contents
from models.io.readers.entries import Finder
from models.io.readers.options import SHIFT, ReadOptions
from models.io.readers.traces import UNIT_ASSUMED, Traces
from models.records.identity import code_key, respell
from models.records.samples import Entry, Photo, Spectrum
from training.data.cohort import is_blank, metadata_of, missing_choice
from training.data.subjects import assign_subjects

_EXAMPLES = 5


class Column(Struct):
    distinct: int
    examples: list[str]


class Summary(Struct, kw_only=True):
    """The keys of `inspect --json`. Those that do not apply to a file stay unset."""

    source: str
    tests: int | UnsetType = UNSET
    simulated: bool | UnsetType = UNSET
    spectra: int | UnsetType = UNSET
    points: int | UnsetType = UNSET
    x_unit: str | UnsetType | None = UNSET
    x_unit_assumed: bool | UnsetType = UNSET
    x_min: float | UnsetType = UNSET
    x_max: float | UnsetType = UNSET
    y_max: float | UnsetType | None = UNSET
    laser_nm: float | UnsetType | None = UNSET
    shift_min: float | UnsetType = UNSET
    shift_max: float | UnsetType = UNSET
    photos: int | UnsetType = UNSET
    width: int | UnsetType = UNSET
    height: int | UnsetType = UNSET
    bits: int | UnsetType = UNSET
    tile_rows: int | UnsetType = UNSET
    subjects: int | UnsetType = UNSET
    labels: dict[str, int] | UnsetType = UNSET
    subjects_by_label: dict[str, int] | UnsetType = UNSET
    subject_examples: list[str] | UnsetType = UNSET
    metadata: dict[str, Column] | UnsetType = UNSET
    problem: str | None = None
    notes: list[str] = []


def summarize(path: Path, options: ReadOptions) -> tuple[Summary, list[InputError]]:
    """With the rows or listed files that could not be read. Raises InputError if nothing could."""
    contents = None if path.is_dir() else read_contents(path, options)
    own = contents if isinstance(contents, list) else list(filter(None, [getattr(contents, "traces", None)]))
    finder, summary = Finder(options), Summary(source=str(path))
    try:
        entries = finder.entries(path, contents)
    except InputError as error:
        if not own or not str(error).startswith(f"{path}: "):  # the fault may be in --labels
            raise
        # Spectra that cannot be analysed as they stand can still be described.
        summary.notes = list(dict.fromkeys(note for traces in own for note in traces.notes))
        summary.problem = str(error).removeprefix(f"{path}: ")
        _add_axis(summary, own)
        return summary, []
    entries, notes = assign_subjects(entries, options)
    summary.notes = [*finder.notes, *notes]
    errors = list(_add_samples(summary, entries, own))
    if len(errors) == len(entries) == 1:
        raise errors[0]
    _add_columns(summary, entries)
    summary.problem = missing_choice(entries, options)
    return summary, errors


def describe(summary: Summary) -> Iterator[str]:
    """The summary as lines for a person."""
    yield summary.source + (" [simulated]" if summary.simulated else "")
    if summary.spectra:
        highest = "no values" if summary.y_max is None else f"highest value {summary.y_max:.6g}"
        yield (
            f"Spectra: {summary.spectra:,} of {summary.points:,} points, {summary.x_min:.6g} to "
            f"{summary.x_max:.6g} {summary.x_unit}; {highest}"
        )
        if summary.x_unit != SHIFT and summary.shift_min is not UNSET:
            yield f"As Raman shift: {summary.shift_min:.6g} to {summary.shift_max:.6g} {SHIFT}"
        if summary.laser_nm:
            yield f"Laser: {summary.laser_nm:.6g} nm"
    if summary.photos:
        yield f"Photos: {summary.photos:,}, {summary.width}×{summary.height} upright, {summary.bits}-bit"
    if summary.tile_rows:
        yield f"Rows of tile dimensions: {summary.tile_rows:,}"
    if summary.subjects and summary.subject_examples:
        yield f"Subjects: {summary.subjects:,} ({_listed(summary.subject_examples, summary.subjects)})"
    for title, counts in (("Tests", summary.labels), ("Subjects", summary.subjects_by_label)):
        if counts:
            yield f"{title} by label: " + ", ".join(f"{name or '(none)'} {n:,}" for name, n in counts.items())
    for name, column in (summary.metadata or {}).items():
        yield f"Metadata `{name}`: {_listed(column.examples, column.distinct)} ({column.distinct:,} different)"
    yield from summary.notes
    if summary.problem:
        yield f"It cannot be analysed: {summary.problem}."


def _listed(examples: list[str], count: int) -> str:
    return ", ".join([*(text[-60:] or "(blank)" for text in examples), *["..."] * (count > len(examples))])


def _add_columns(summary: Summary, entries: Sequence[Entry]) -> None:
    def written(name: str) -> list[str]:
        return ["" if is_blank(cell := entry.columns.get(name, "")) else cell for entry in entries]

    labels, subjects = respell(written("label")), respell(written("subject"), code_key)
    if any(labels):
        summary.labels = dict(sorted(Counter(labels).items()))
    if codes := list(dict.fromkeys(filter(None, subjects))):
        summary.subjects, summary.subject_examples = len(codes), codes[:_EXAMPLES]
        pairs = {pair for pair in zip(labels, subjects, strict=True) if all(pair)}
        summary.subjects_by_label = dict(sorted(Counter(label for label, _ in pairs).items())) or UNSET
    distinct = {name: list(dict.fromkeys(respell(cells))) for name, cells in metadata_of(entries).items()}
    summary.metadata = {
        name: Column(len(cells), cells[:_EXAMPLES]) for name, cells in distinct.items()
    } or UNSET


def _add_samples(summary: Summary, entries: Sequence[Entry], own: list[Traces]) -> Iterator[InputError]:
    """Yields the error of each that cannot be loaded."""
    summary.tests, summary.simulated = len(entries), False
    spectra: list[Spectrum] = []
    for entry in entries:
        try:
            sample = entry.load()
        except InputError as error:
            yield error
            continue
        summary.simulated |= sample.simulated
        if isinstance(sample, Spectrum):
            spectra.append(sample)
        elif isinstance(sample, Photo):
            if not summary.photos:
                (summary.height, summary.width), summary.bits = (
                    sample.pixels.shape,
                    8 * sample.pixels.itemsize,
                )
            summary.photos = (summary.photos or 0) + 1
        else:
            summary.tile_rows = (summary.tile_rows or 0) + 1
    if spectra:
        _add_axis(summary, own or [Traces(item.shift_cm1, item.counts, SHIFT) for item in spectra])
        summary.shift_min = float(min(item.shift_cm1[0] for item in spectra))
        summary.shift_max = float(max(item.shift_cm1[-1] for item in spectra))


def _add_axis(summary: Summary, all_traces: list[Traces]) -> None:
    first = all_traces[0]
    highest = max(float(traces.y.max(initial=-np.inf, where=np.isfinite(traces.y))) for traces in all_traces)
    summary.spectra, summary.points = sum(len(traces.y) for traces in all_traces), len(first.x)
    summary.x_unit, summary.x_unit_assumed = first.unit, UNIT_ASSUMED in summary.notes
    summary.x_min = float(min(traces.x.min() for traces in all_traces))
    summary.x_max = float(max(traces.x.max() for traces in all_traces))
    summary.y_max, summary.laser_nm = highest if np.isfinite(highest) else None, first.laser_nm
