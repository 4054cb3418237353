"""Writing samples and cohorts that `models.io.readers` reads back without loss."""

import io
import json
import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from models.io.files import replacing, write_atomically
from models.io.readers.options import COHORT_FILE
from models.io.readers.traces import is_index
from models.io.spreadsheet import write_rows
from models.records.raw_sample import decode_sample, encode_sample
from models.records.samples import Floats, Photo, Sample, Spectrum, TileDimensions

Columns = Mapping[str, str]


def write_sample(path_without_suffix: Path, sample: Sample) -> Path:
    """A PNG for a photo; for the others, a table of one test."""
    if not isinstance(sample, Photo):
        path = Path(f"{path_without_suffix}.csv")
        return _write_table(path, [_own_columns(sample, "1")], _value_names(sample), [_values(sample)])
    path = Path(f"{path_without_suffix}.png")
    write_atomically(path, _encode_png(sample))
    return path


def write_cohort(folder: Path, tests: Iterable[tuple[Sample, Columns]]) -> Path:
    """Writes folder/cohort.csv. Samples on one axis go in it; photos and the rest go in files beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, str]] = []
    # Which form the table takes is known only after the last sample, so until then they wait on disk.
    with tempfile.TemporaryFile(dir=folder) as spool:
        spooled_bytes: dict[int, int] = {}
        value_names: list[object] | None = None
        all_alike = True
        for at, (sample, columns) in enumerate(tests):
            # A record's id is unique across devices, so its test stays apart when two exports are joined.
            test = columns.get("record") or str(at + 1)
            rows.append({"subject": "", "label": "", **columns, **_own_columns(sample, test)})
            if isinstance(sample, Photo):
                rows[at]["file"], all_alike = _write_beside(folder, at, sample), False
            else:
                spooled_bytes[at] = spool.write(encode_sample(sample, level=0))
                value_names = value_names or _value_names(sample)
                all_alike = all_alike and value_names == _value_names(sample)
        spool.seek(0)
        waiting = (decode_sample(spool.read(size)) for size in spooled_bytes.values())
        if all_alike:
            return _write_table(folder / COHORT_FILE, rows, value_names or [], map(_values, waiting))
        for at, sample in zip(spooled_bytes, waiting, strict=True):
            rows[at]["file"] = _write_beside(folder, at, sample)
    return _write_table(folder / COHORT_FILE, rows, [], (np.empty((1, 0)) for _ in rows))


def _write_beside(folder: Path, at: int, sample: Sample) -> str:
    subfolder = folder / ("photos" if isinstance(sample, Photo) else "samples")
    subfolder.mkdir(exist_ok=True)
    return write_sample(subfolder / f"{at + 1:06}", sample).relative_to(folder).as_posix()


def _own_columns(sample: Sample, test: str) -> dict[str, str]:
    columns = {"test": test, "simulated": str(bool(sample.simulated)).lower()}
    if isinstance(sample, Spectrum):
        return columns | ({"saturated": "true"} if sample.saturated else {})
    return columns | ({} if sample.flow_l_min is None else {"flow": repr(float(sample.flow_l_min))})


def _value_names(sample: Spectrum | TileDimensions) -> list[object]:
    if isinstance(sample, Spectrum):
        shifts = sample.shift_cm1.tolist()
        # With no unit, 0, 1, 2 and so on would be read as pixels.
        return [f"{shift} cm-1" for shift in shifts] if is_index(sample.shift_cm1) else list(shifts)
    return [f"fd{at + 1}" for at in range(len(sample.dimensions))]


def _values(sample: Sample) -> Floats:
    assert not isinstance(sample, Photo)
    return sample.counts if isinstance(sample, Spectrum) else sample.dimensions[None]


def _write_table(
    path: Path, rows: Sequence[Columns], value_names: list[object], values: Iterable[Floats]
) -> Path:
    names = list(dict.fromkeys(name for row in rows for name in row))
    with replacing(path) as stream:
        stream.write(f"{_cells([*names, *value_names])}\r\n".encode())
        for row, block in zip(rows, values, strict=True):
            whole = (np.abs(block) < 2**53).all() and (block == np.rint(block)).all()
            start = _cells(row.get(name, "") for name in names)
            for numbers in (block.astype(np.int64) if whole else block).tolist():  # numbers need no guard
                stream.write(",".join([start, *map(repr, numbers)]).encode() + b"\r\n")
    return path


def _cells(cells: Iterable[object]) -> str:
    line = io.StringIO(newline="")
    write_rows(line, [cells])
    return line.getvalue().removesuffix("\r\n")


def _encode_png(photo: Photo) -> bytes:
    from PIL import Image, PngImagePlugin

    from models.io.readers.photo import MARKS_FORMAT, MARKS_KEY

    flow = None if photo.flow_l_min is None else float(photo.flow_l_min)
    marks = {"format": MARKS_FORMAT, "simulated": bool(photo.simulated), "flow_l_min": flow}
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text(MARKS_KEY, json.dumps(marks))
    buffer = io.BytesIO()
    # Sensor noise has no long matches to find, so run-length coding is both the quickest and the smallest.
    Image.fromarray(photo.pixels).save(buffer, "PNG", pnginfo=chunks, compress_type=zlib.Z_RLE)
    return buffer.getvalue()
