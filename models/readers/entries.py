"""Turning a file into the tests that it holds."""

import csv
import io
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from models.errors import InputError
from models.files import read_bytes
from models.readers.limits import MAX_BINARY_BYTES, MAX_TABLE_BYTES
from models.readers.options import ReadOptions
from models.readers.signatures import PHOTO_SUFFIXES
from models.samples import Entry, Photo, Sample, Spectrum, TileDimensions
from models.spreadsheet import unguard


def find_entries(path: Path, options: ReadOptions) -> list[Entry]:
    if path.suffix.lower() in PHOTO_SUFFIXES and path.is_file():
        return [Entry(str(path), "filter", partial(_load_photo, path, None, False))]
    text = read_bytes(path, MAX_TABLE_BYTES).decode("utf-8-sig", "replace")
    try:
        if re.match(r"\s*[-\d#]", text):
            lines = [line.replace(",", " ") for line in text.splitlines()]
            table = np.loadtxt(lines, ndmin=2)
            table = table[np.argsort(table[:, 0])]
            return [Entry(str(path), "spectrum", partial(_held, Spectrum(table[:, 0], table[:, 1:2].T)))]
        return _cohort_entries(path, text, options)
    except (ValueError, IndexError, csv.Error) as error:
        raise InputError(f"{path}: it is not a photo, spectrum or cohort table", "wrong_kind") from error


def _cohort_entries(path: Path, text: str, options: ReadOptions) -> list[Entry]:
    reader = csv.reader(io.StringIO(text))
    names = [unguard(name).strip().lower() for name in next(reader)]
    shifts = [at for at, name in enumerate(names) if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", name)]
    tiles = [at for at, name in enumerate(names) if re.fullmatch(r"fd\d+|r\dc\d", name)]
    others = sorted(set(range(len(names))) - {*shifts, *tiles})
    axis = np.array([names[at] for at in shifts], float)
    tests: dict[object, tuple[str, dict[str, str], list[object]]] = {}
    for number, cells in enumerate(reader, 2):
        columns = {names[at]: unguard(cells[at]) for at in others}
        key = (columns.get("subject"), columns["test"]) if columns.get("test") else number
        values = np.array([cells[at] for at in shifts or tiles], float)
        tests.setdefault(key, (f"{path} row {number}", columns, []))[2].append(values)
    entries = []
    for source, columns, rows in tests.values():
        simulated = columns.get("simulated") == "true"
        flow = float(columns["flow"]) if columns.get("flow") else None
        sample: Sample
        if shifts:
            sample = Spectrum(axis, np.array(rows), columns.get("saturated") == "true", simulated)
        elif tiles:
            sample = TileDimensions(np.array(rows[0]), flow, simulated)
        elif (file := path.parent / columns.get("file", "")).suffix in PHOTO_SUFFIXES:
            entries.append(Entry(source, "filter", partial(_load_photo, file, flow, simulated), columns))
            continue
        else:
            sample = find_entries(file, options)[0].load()
        entries.append(Entry(source, sample.assay, partial(_held, sample), columns))
    return entries


def _held(sample: Sample) -> Sample:
    return sample


def _load_photo(path: Path, flow_l_min: float | None, simulated: bool) -> Photo:
    from models.readers.photo import decode_photo

    data = read_bytes(path, MAX_BINARY_BYTES)
    try:
        photo = decode_photo(data)
    except InputError as error:
        raise InputError(f"{path}: {error}", error.code) from error
    return replace(photo, flow_l_min=flow_l_min or photo.flow_l_min, simulated=simulated or photo.simulated)
