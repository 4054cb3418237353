"""Finding the tests in a file, in the files that a table lists, or in a folder."""

# ruff: noqa: PTH110, PTH112, PTH113
# pathlib's tests raise for a name that is too long, and one row must not stop the rest
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os.path import exists, isdir, isfile
from pathlib import Path

from models.errors import InputError, naming
from models.io.readers.acquisitions import join_tests
from models.io.readers.any_format import Contents, open_table, read_contents
from models.io.readers.folder import list_folder
from models.io.readers.options import COHORT_FILE, ReadOptions
from models.io.readers.row_table import Rows
from models.io.readers.sample_columns import with_columns
from models.io.readers.signatures import PHOTO_SUFFIXES
from models.io.readers.summary_rows import without_summaries
from models.io.readers.traces import Traces, on_shift_axis
from models.records.samples import Entry, Floats, Photo, Sample, Spectrum, TileDimensions


class Finder:
    """Reads files or folders, and keeps what the user should be told about them."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.notes: dict[str, None] = {}  # an ordered set
        self.files: set[Path] = set()  # every file that holds, lists or describes a sample

    def entries(self, path: Path, contents: Contents | None = None) -> list[Entry]:
        """`contents` spares a second reading, if the caller has them."""
        if isfile(path / COHORT_FILE) and not self._options.layout:
            path /= COHORT_FILE
        if isdir(path):
            with naming(path):
                files, notes = list_folder(path, self._options)
            self._note(notes)
            found = [entry for file, columns in files for entry in self._listed(file, columns)]
        else:
            found = self._in_file(path, contents or read_contents(path, self._options))
        # What could not be read is counted with the rest, so that it does not pass for a mixture of assays.
        assay = next((one.assay for one in found if not isinstance(one.load, _Failure)), found[0].assay)
        found = [replace(one, assay=assay) if isinstance(one.load, _Failure) else one for one in found]
        if self._options.labels:
            found = list(self._with_labels(found, self._options.labels, path))
        found = join_tests(found)
        if len(found) == 1 and found[0].source == found[0].origin and not isdir(path):
            found = [replace(found[0], source=str(path))]
        return found

    def _note(self, notes: Iterable[str]) -> None:
        self.notes.update(dict.fromkeys(notes))

    def _with_labels(self, entries: list[Entry], labels: Path, cohort: Path) -> Iterator[Entry]:
        from models.io.readers.label_sheet import match_rows

        sheet = None if cohort.suffix.lower() == ".xlsx" else self._options.sheet
        with open_table(labels, self._options, sheet) as table:
            rows, notes = match_rows(table, entries, self._options)
        self._note(notes)
        for entry, row in zip(entries, rows, strict=True):
            load = partial(_load_listed, "", entry.source, entry.load, row)
            yield replace(entry, load=load, columns={**entry.columns, **row})

    def _in_file(self, path: Path, contents: Contents, is_listed: bool = False) -> list[Entry]:
        self.files |= {path, *self._options.files_beside(path.parent)}
        name = str(path)
        if isinstance(contents, partial):
            return [Entry(name, Photo.assay, contents, origin=name)]
        if isinstance(contents, list):
            return self._in_columns(path, contents)
        if contents.traces:
            return self._in_rows(name, contents, self._spectra(path, contents.traces), contents.traces.y)
        if contents.tiles is not None:
            return self._in_rows(name, contents, list(map(TileDimensions, contents.tiles)), contents.tiles)
        if is_listed:
            raise InputError(f"{path}: it is a list of files, not a sample", "wrong_kind")
        return list(self._in_listed_files(path, contents))

    def _in_columns(self, path: Path, contents: list[Traces]) -> list[Entry]:
        spectra = [spectrum for traces in contents for spectrum in self._spectra(path, traces)]
        names = [name for traces in contents for name in traces.names or [""] * len(traces.y)]
        (key,) = self._options.rename(["column"], numbered=False) if len(set(names)) > 1 else [""]
        found = []
        for number, (spectrum, name) in enumerate(zip(spectra, names, strict=True), 1):
            source = f"{path} spectrum {number}" if len(spectra) > 1 else str(path)
            found.append(held_entry(source, spectrum, {key: name} if key else {}, str(path)))
        return found if contents[1:] else without_summaries(found, contents[0].y, self._note)

    def _in_rows(self, name: str, rows: Rows, samples: Sequence[Sample], values: Floats) -> list[Entry]:
        found = []
        for at, (number, columns, sample) in enumerate(zip(rows.numbers, rows.columns, samples, strict=True)):
            row = f"{name} row {number}"
            try:
                if at in rows.faults:
                    raise InputError(rows.faults[at], "damaged")
                found.append(held_entry(row, with_columns(sample, columns), columns, row))
            except InputError as error:
                found.append(Entry(row, sample.assay, _Failure(f"{row}: {error}", error.code), columns, row))
        return without_summaries(found, values, self._note)

    def _spectra(self, path: Path, traces: Traces) -> list[Spectrum]:
        with naming(path):
            axis, counts = on_shift_axis(traces, self._options)
        self._note(traces.notes)
        saturated = [False] * len(counts) if traces.saturated is None else traces.saturated.tolist()
        return [Spectrum(axis, row, flag) for row, flag in zip(counts[:, None], saturated, strict=True)]

    def _in_listed_files(self, table: Path, rows: Rows) -> Iterator[Entry]:
        for at, (number, columns) in enumerate(zip(rows.numbers, rows.columns, strict=True)):
            row, name = f"{table} row {number}", columns["file"]
            if fault := rows.faults.get(at, None if name else "its `file` cell is empty"):
                yield Entry(row, Spectrum.assay, _Failure(f"{row}: {fault}"), columns, row)
                continue
            # Tables written on Windows have backslashes.
            file = table.parent / (name if exists(table.parent / name) else name.replace("\\", "/"))
            for entry in self._listed(file, columns, f"{row}: "):
                yield replace(
                    entry, source=f"{row} ({name}{entry.source.removeprefix(str(file))})", origin=row
                )

    def _listed(self, file: Path, columns: Mapping[str, str], prefix: str = "") -> Iterator[Entry]:
        """What is in a file that a row or folder lists. Its faults are left for `Entry.load` to raise."""
        name = str(file)
        try:
            if exists(file) and not isfile(file):
                raise InputError(f"{file}: it is not an ordinary file", "wrong_kind")
            inside = join_tests(self._in_file(file, read_contents(file, self._options), is_listed=True))
        except InputError as error:
            assay = Photo.assay if file.suffix.lower() in PHOTO_SUFFIXES else Spectrum.assay
            yield Entry(name, assay, _Failure(f"{prefix}{error}", error.code), columns, name)
            return
        for entry in inside:
            own = {key: cell for key, cell in entry.columns.items() if key != "test"}  # those are joined
            load = partial(_load_listed, prefix, file, entry.load, columns)
            yield Entry(entry.source if inside[1:] else name, entry.assay, load, {**own, **columns}, name)


def _load_listed(
    prefix: str, file: Path | str, load: Callable[[], Sample], columns: Mapping[str, str]
) -> Sample:
    try:
        sample = load()
        with naming(file):
            return with_columns(sample, columns)
    except InputError as error:
        raise InputError(f"{prefix}{error}", error.code) from error


def held_entry(source: str, sample: Sample, columns: Mapping[str, str], origin: str) -> Entry:
    return Entry(source, sample.assay, partial(_same, sample), columns, origin)


def _same(sample: Sample) -> Sample:
    return sample


class _Failure(InputError):
    """Stands in for the `load` of a sample that could not be read."""

    def __call__(self) -> Sample:
        raise InputError(str(self), self.code)
