"""Analysing users' files in order, without letting one bad file stop the rest."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from models.analysis.drift import DriftState
from models.analysis.model import Model, load_model
from models.assays.table import ASSAYS
from models.demo import demo_bundle
from models.errors import InputError
from models.io.readers.entries import Finder
from models.io.readers.options import ReadOptions
from models.io.readers.traces import UNIT_ASSUMED
from models.records.identity import code_key
from models.records.record import Record
from models.records.samples import Assay, Entry, Sample


class Analysis(NamedTuple):
    source: str  # the file, with the row or spectrum number if it holds several
    record: Record


def analyze_files(
    model: Model | None, files: str | Path | Iterable[str | Path], reading: ReadOptions | None = None
) -> Iterator[Analysis | InputError | UserWarning]:
    """An analysis or an error for each test, in order, and then any warnings.

    Without a model, each sample goes to its assay's demo model.
    """
    model_for: Callable[[Assay], Model] = cache(lambda assay: model or load_model(demo_bundle(assay)))
    finder, watches = Finder(reading or ReadOptions()), {assay: _DriftWatch() for assay in ASSAYS}
    paths = map(Path, [files] if isinstance(files, str | Path) else files)
    loaded = _load(finder, paths, model.bundle.assay if model else None)
    has_results = False
    for assay, run in groupby(loaded, lambda item: None if isinstance(item, InputError) else item[1].assay):
        if assay is None:
            yield from (item for item in run if isinstance(item, InputError))
            continue
        sound = (item for item in run if not isinstance(item, InputError))
        while batch := list(islice(sound, ASSAYS[assay].batch_size)):
            entries, samples = zip(*batch, strict=True)
            try:
                records = model_for(assay).analyze(samples)
            except InputError as error:
                yield InputError(f"{entries[0].source}: {error}", error.code)
                continue
            has_results = has_results or any(record.outcome == "result" for record in records)
            for entry, record in zip(entries, records, strict=True):
                watches[assay].see(model_for(assay), entry, record)
                yield Analysis(entry.source, record)
    if model and has_results:
        for objection in model.bundle.evaluation.objections:
            yield UserWarning(f"This model is not fit to deploy. {objection.message}")
    # Most instruments leave the unit out, and a wrong one makes the sample invalid.
    yield from (UserWarning(note) for note in finder.notes if note != UNIT_ASSUMED)
    yield from (
        UserWarning(
            f"These samples are unlike those that the model was validated on, so its results may be wrong. A device "
            f"would have stopped after {len(watch.subjects)} subjects. Add labelled samples from this site or "
            "instrument to the training: breathprint-lab train FIRST_COHORT LOCAL_COHORT"
        )
        for watch in watches.values()
        if watch.state.in_doubt
    )


class _DriftWatch:
    """The device's drift alarm, which counts each subject's first test. With no subjects, a row or file is one."""

    def __init__(self) -> None:
        self.state, self.subjects = DriftState(), set[str]()

    def see(self, model: Model, entry: Entry, record: Record) -> None:
        subject = code_key(entry.columns.get("subject", "")) or entry.origin
        if not self.state.in_doubt and subject not in self.subjects:
            self.subjects.add(subject)
            self.state = self.state.after(model.bundle.drift, record)


def _load(
    finder: Finder, files: Iterable[Path], assay: Assay | None
) -> Iterator[tuple[Entry, Sample] | InputError]:
    for path in files:
        try:
            entries = finder.entries(path)
            if other := next((entry.assay for entry in entries if assay and entry.assay != assay), None):
                raise InputError(f"{path}: it holds a {other} sample, but the model is for the {assay} assay")
        except InputError as error:
            yield error
            continue
        for entry in entries:
            try:
                yield entry, entry.load()
            except InputError as error:
                yield error
