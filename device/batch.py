"""Analysing users' files in order, without letting one bad file stop the rest."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, islice
from pathlib import Path

from models.analysis.model import Model, load_model
from models.assays.table import ASSAYS
from models.demo import demo_bundle
from models.errors import InputError
from models.io.readers import read_entries
from models.io.readers.options import ReadOptions
from models.records.record import Record
from models.records.samples import Assay, Sample

Answer = tuple[str, Record] | InputError
_Loaded = tuple[str, Sample] | InputError


def analyze_files(bundle: Path | None, files: Iterable[Path], reading: ReadOptions) -> Iterator[Answer]:
    """Without a bundle, each sample goes to its assay's demo model. A bad bundle raises InputError."""
    chosen = load_model(bundle) if bundle else None
    model_for: Callable[[Assay], Model] = cache(lambda assay: chosen or load_model(demo_bundle(assay)))
    loaded = _load(files, reading, chosen.bundle.assay if chosen else None)
    for assay, run in groupby(loaded, lambda item: None if isinstance(item, InputError) else item[1].assay):
        if assay is None:
            yield from (item for item in run if isinstance(item, InputError))
            continue
        sound = (item for item in run if not isinstance(item, InputError))
        while batch := list(islice(sound, ASSAYS[assay].batch_size)):
            sources, samples = zip(*batch, strict=True)
            try:
                yield from zip(sources, model_for(assay).analyze(samples), strict=True)
            except InputError as error:
                yield InputError(f"{sources[0]}: {error}", error.code)


def _load(files: Iterable[Path], reading: ReadOptions, assay: Assay | None) -> Iterator[_Loaded]:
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
