"""Finding the tests in a file, in the files that a table lists, or in a folder."""

# ruff: noqa: PTH110, PTH112, PTH113
# pathlib's tests raise for a name that is too long, and one row must not stop the rest
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from os.path import exists, isdir, isfile
from pathlib import Path
from typing import TYPE_CHECKING

from models.errors import InputError, naming
from models.io.readers import COHORT_FILE
from models.io.readers.acquisitions import Found, as_entries, join_tests
from models.io.readers.any_format import read_contents
from models.io.readers.options import ReadOptions
from models.io.readers.sample_columns import Marks, check_encoding, marked, read_marks
from models.io.readers.signatures import PHOTO_SUFFIXES
from models.io.readers.traces import Traces, on_shift_axis
from models.records.samples import Assay, Entry, Sample, Spectrum, TileDimensions

if TYPE_CHECKING:
    from models.io.readers.any_format import Contents
    from models.io.readers.row_table import Rows


class Finder:
    """Reads files or folders, and keeps what the user should be told about them."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.notes: dict[str, None] = {}  # an ordered set
        self.files: set[Path] = set()  # every file that holds or lists a sample

    def entries(self, path: Path, contents: "Contents | None" = None) -> list[Entry]:
        """`contents` spares a second reading, if the caller has them."""
        if isfile(path / COHORT_FILE):
            path /= COHORT_FILE
        if isdir(path):
            from models.io.readers.folder import list_folder

            with naming(path):
                files = list_folder(path)
            found = [item for file, columns in files for item in self._listed(file, columns)]
        else:
            found = self._in_file(path, contents or read_contents(path, self._options), is_listed=False)
        found = join_tests(found)
        if len(found) == 1 and found[0].source == found[0].origin and not isdir(path):
            found = [found[0]._replace(source=str(path))]
        return as_entries(found, self._options.rows_are_subjects)

    def _in_file(self, path: Path, contents: "Contents", is_listed: bool) -> list[Found]:
        self.files.add(path)
        name = str(path)
        if isinstance(contents, partial):
            return [Found(name, name, "filter", contents, {})]
        if isinstance(contents, list):
            spectra = [spectrum for traces in contents for spectrum in self._spectra(path, traces)]
            return [
                Found(
                    f"{name} spectrum {number}" if len(spectra) > 1 else name, name, "spectrum", spectrum, {}
                )
                for number, spectrum in enumerate(spectra, 1)
            ]
        if contents.traces:
            return list(_in_rows(name, contents, self._spectra(path, contents.traces)))
        if contents.tiles is not None:
            return list(_in_rows(name, contents, [TileDimensions(row) for row in contents.tiles]))
        if is_listed:
            raise InputError(f"{path}: it is a list of files, not a sample", "wrong_kind")
        return list(self._in_listed_files(path, contents))

    def _spectra(self, path: Path, traces: Traces) -> list[Spectrum]:
        with naming(path):
            axis, counts = on_shift_axis(traces, self._options)
        self.notes.update(dict.fromkeys(traces.notes))
        saturated = [False] * len(counts) if traces.saturated is None else traces.saturated.tolist()
        return [Spectrum(axis, row, flag) for row, flag in zip(counts[:, None], saturated, strict=True)]

    def _in_listed_files(self, table: Path, rows: "Rows") -> Iterator[Found]:
        for at, (number, columns) in enumerate(zip(rows.numbers, rows.columns, strict=True)):
            row, name = f"{table} row {number}", columns["file"]
            if fault := rows.faults.get(at, None if name else "its `file` cell is empty"):
                yield Found(row, row, "spectrum", InputError(f"{row}: {fault}"), columns)
                continue
            # Tables written on Windows have backslashes.
            file = table.parent / (name if exists(table.parent / name) else name.replace("\\", "/"))
            for item in self._listed(file, columns, f"{row}: "):
                yield item._replace(source=f"{row} ({name}{item.source.removeprefix(str(file))})", origin=row)

    def _listed(self, file: Path, columns: Mapping[str, str], prefix: str = "") -> list[Found]:
        """What is in a file that a row or folder lists. Its faults are left for `Entry.load` to raise."""
        name = str(file)
        try:
            with naming(file):
                check_encoding(columns)
                if exists(file) and not isfile(file):
                    raise InputError("it is not an ordinary file", "wrong_kind")
            inside = join_tests(self._in_file(file, read_contents(file, self._options), is_listed=True))
            with naming(file):
                marks = read_marks(columns, inside[0].assay)
        except InputError as error:
            assay: Assay = "filter" if file.suffix.lower() in PHOTO_SUFFIXES else "spectrum"
            return [Found(name, name, assay, InputError(f"{prefix}{error}", error.code), columns)]
        found = []
        for source, _, assay, sample, own in inside:
            if isinstance(sample, InputError):
                sample = InputError(f"{prefix}{sample}", sample.code)
            elif callable(sample):
                sample = partial(_load_listed, prefix, sample, marks)
            else:
                sample = marked(sample, marks)
            inherited = {key: value for key, value in own.items() if key != "test"}  # its tests are joined
            found.append(
                Found(source if len(inside) > 1 else name, name, assay, sample, {**inherited, **columns})
            )
        return found


def _in_rows(name: str, rows: "Rows", samples: Sequence[Sample]) -> Iterator[Found]:
    for at, (number, columns, sample) in enumerate(zip(rows.numbers, rows.columns, samples, strict=True)):
        row = f"{name} row {number}"
        try:
            if at in rows.faults:
                raise InputError(rows.faults[at], "damaged")
            check_encoding(columns)
            yield Found(row, row, sample.assay, marked(sample, read_marks(columns, sample.assay)), columns)
        except InputError as error:
            yield Found(row, row, sample.assay, InputError(f"{row}: {error}", error.code), columns)


def _load_listed(prefix: str, load: Callable[[], Sample], marks: Marks) -> Sample:
    try:
        return marked(load(), marks)
    except InputError as error:
        raise InputError(f"{prefix}{error}", error.code) from error
