"""What `inspect` says of a file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.errors import InputError
from models.io.readers.any_format import read_contents
from models.io.readers.entries import Finder
from models.io.readers.options import SHIFT, ReadOptions
from models.io.readers.traces import UNIT_ASSUMED, Traces
from models.records.identity import fold, respell
from models.records.samples import Entry, Photo, Spectrum

Summary = dict[str, Any]


def summarize(path: Path, options: ReadOptions) -> tuple[Summary, list[InputError]]:
    """(JSON, the rows or listed files that could not be read). Raises InputError if nothing could."""
    contents = None if path.is_dir() else read_contents(path, options)
    own = contents if isinstance(contents, list) else list(filter(None, [getattr(contents, "traces", None)]))
    finder, summary = Finder(options), Summary(source=str(path))
    try:
        entries = finder.entries(path, contents)
    except InputError as error:
        if not own:
            raise
        # Spectra that cannot be analysed as they stand can still be described.
        notes = list(dict.fromkeys(note for traces in own for note in traces.notes))
        return summary | _axis(own, notes) | {
            "problem": str(error).removeprefix(f"{path}: "),
            "notes": notes,
        }, []
    errors: list[InputError] = []
    samples = _samples(entries, errors, own, list(finder.notes))
    if len(errors) == len(entries) == 1:
        raise errors[0]
    return summary | samples | _labels(entries) | {"problem": None, "notes": list(finder.notes)}, errors


def describe(summary: Summary) -> Iterator[str]:
    """The summary as lines for a person."""
    yield summary["source"] + (" [simulated]" if summary.get("simulated") else "")
    if "spectra" in summary:
        highest = "no values" if summary["y_max"] is None else f"highest value {summary['y_max']:.6g}"
        yield (
            f"Spectra: {summary['spectra']:,} of {summary['points']:,} points, {summary['x_min']:.6g} to "
            f"{summary['x_max']:.6g} {summary['x_unit']}; {highest}"
        )
        if summary["x_unit"] != SHIFT and "shift_min" in summary:
            yield f"As Raman shift: {summary['shift_min']:.6g} to {summary['shift_max']:.6g} {SHIFT}"
        if summary["laser_nm"]:
            yield f"Laser: {summary['laser_nm']:.6g} nm"
    if "photos" in summary:
        yield f"Photos: {summary['photos']:,}, {summary['width']}×{summary['height']} upright, {summary['bits']}-bit"
    if "tile_rows" in summary:
        yield f"Rows of tile dimensions: {summary['tile_rows']:,}"
    if "subjects" in summary:
        yield f"Subjects: {summary['subjects']:,}"
    if "labels" in summary:
        yield "Tests by label: " + ", ".join(
            f"{name or '(none)'} {n:,}" for name, n in summary["labels"].items()
        )
    yield from summary["notes"]
    if summary["problem"]:
        yield f"It cannot be analysed: {summary['problem']}."


def _samples(
    entries: Sequence[Entry], errors: list[InputError], own: list[Traces], notes: list[str]
) -> Summary:
    summary = Summary(tests=len(entries), simulated=False)
    spectra: list[Spectrum] = []
    for entry in entries:
        try:
            sample = entry.load()
        except InputError as error:
            errors.append(error)
            continue
        summary["simulated"] |= sample.simulated
        if isinstance(sample, Spectrum):
            spectra.append(sample)
        elif isinstance(sample, Photo):
            height, width = sample.pixels.shape
            first = {"photos": 0, "width": width, "height": height, "bits": 8 * sample.pixels.itemsize}
            summary = first | summary
            summary["photos"] += 1
        else:
            summary["tile_rows"] = summary.get("tile_rows", 0) + 1
    if spectra:
        summary |= _axis(own or [Traces(item.shift_cm1, item.counts, SHIFT) for item in spectra], notes)
        summary["shift_min"] = float(min(item.shift_cm1[0] for item in spectra))
        summary["shift_max"] = float(max(item.shift_cm1[-1] for item in spectra))
    return summary


def _axis(all_traces: list[Traces], notes: list[str]) -> Summary:
    highest = max(float(traces.y.max(initial=-np.inf, where=np.isfinite(traces.y))) for traces in all_traces)
    return {
        "spectra": sum(len(traces.y) for traces in all_traces),
        "points": len(all_traces[0].x),
        "x_unit": all_traces[0].unit,
        "x_unit_assumed": UNIT_ASSUMED in notes,
        "x_min": float(min(traces.x.min() for traces in all_traces)),
        "x_max": float(max(traces.x.max() for traces in all_traces)),
        "y_max": highest if np.isfinite(highest) else None,
        "laser_nm": all_traces[0].laser_nm,
    }


def _labels(entries: Sequence[Entry]) -> Summary:
    summary = Summary()
    if subjects := {fold(entry.columns["subject"]) for entry in entries if entry.columns.get("subject")}:
        summary["subjects"] = len(subjects)
    if any(labels := respell([entry.columns.get("label", "") for entry in entries])):
        summary["labels"] = dict(sorted(Counter(labels).items()))
    return summary
