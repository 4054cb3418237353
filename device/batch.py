"""Analysing users' files in order, without letting one bad file stop the rest."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from models.analysis.model import Model, load_model
from models.demo import demo_bundle
from models.errors import InputError
from models.io.readers import read_entries
from models.io.readers.options import ReadOptions
from models.records.record import Record
from models.records.samples import Assay, Sample

SPECTRA_A_BATCH = 256  # spectra gain from being worked on together; photos go singly, to spare memory

Answer = tuple[str, Record] | InputError


def analyze_files(bundle: Path | None, files: Iterable[Path], reading: ReadOptions) -> Iterator[Answer]:
    """Without a bundle, each sample goes to its assay's demo model. A bad bundle raises InputError."""
    chosen = load_model(bundle) if bundle else None
    model_for: Callable[[Assay], Model] = cache(lambda assay: chosen or load_model(demo_bundle(assay)))
    waiting: list[tuple[str, Sample]] = []

    def flush() -> Iterator[Answer]:
        if waiting:
            sources, samples = zip(*waiting, strict=True)
            waiting.clear()
            yield from zip(sources, model_for(samples[0].assay).analyze(samples), strict=True)

    for item in _load(files, reading, chosen.bundle.assay if chosen else None):
        if isinstance(item, InputError):
            yield from flush()
            yield item
            continue
        is_photo = item[1].assay == "filter"
        if is_photo:
            yield from flush()
        waiting.append(item)
        if is_photo or len(waiting) == SPECTRA_A_BATCH:
            try:
                yield from flush()
            except InputError as error:
                yield InputError(f"{item[0]}: {error}", error.code)
    yield from flush()


def _load(
    files: Iterable[Path], reading: ReadOptions, assay: Assay | None
) -> Iterator[tuple[str, Sample] | InputError]:
    for path in files:
        try:
            entries = read_entries(path, reading)
            if other := next((entry.assay for entry in entries if assay and entry.assay != assay), None):
                raise InputError(f"{path}: it holds a {other} sample, but the model is for the {assay} assay")
        except InputError as error:
            yield error
            continue
        for entry in entries:
            try:
                yield entry.source, entry.load()
            except InputError as error:
                yield error
