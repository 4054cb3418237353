"""Fingerprinting a cohort's samples, so that copies of one never fall on both sides of a split."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from models.errors import InputError
from models.records.identity import code_key
from models.records.samples import Entry, Ints, Photo, Spectrum

_MAX_THREADS = 8  # each holds a decoded photo


class Survey(NamedTuple):
    """What is kept of a sample after loading it once."""

    kind: str
    fingerprint: str
    parts: list[bytes]  # a digest of each acquisition that is not blank
    simulated: bool
    range_cm1: tuple[float, float] | None


def survey(entries: Sequence[Entry]) -> list[Survey | InputError]:
    if entries[0].assay != Photo.assay:
        return list(map(_survey, entries))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:  # decoding releases the GIL
        return list(pool.map(_survey, entries))


def group_subjects(
    entries: Sequence[Entry], surveys: Sequence[Survey | InputError], labels: Ints
) -> tuple[Ints, list[str]]:
    """(a number for each test's subject, shared by subjects that share a sample; notes)."""
    keys = np.array([code_key(entry.columns.get("subject", "")) for entry in entries], object)
    subjects, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    if all(entry.columns.get("subject") == entry.origin for entry in entries):
        groups = firsts.argsort().argsort()[groups]  # the folds must not depend on what the file is called
    first_with: dict[bytes, int] = {}
    copies = [
        (at, first)
        for at, item in enumerate(surveys)
        for part in (item.parts if isinstance(item, Survey) else ())
        if (first := first_with.setdefault(part, at)) != at
    ]
    if not copies:
        return groups, []
    from scipy.sparse import coo_array, csgraph  # slow to import

    shared = coo_array((np.ones(len(copies)), groups[np.transpose(copies)]), (len(subjects),) * 2)
    original = dict(copies)

    def note(found: list[int], text: str) -> list[str]:
        pairs = "; ".join(f"{entries[at].source} = {entries[original[at]].source}" for at in found[:3])
        return [f"{text}: {len(found)} ({pairs}{'; ...' if len(found) > 3 else ''})."] if found else []

    relabelled = [at for at, first in original.items() if labels[at] != labels[first]]
    notes = note(list(original), "Exact duplicates, each kept in the same fold as its original")
    notes += note(relabelled, "Duplicates with another label")
    return csgraph.connected_components(shared, directed=False)[1][groups], notes


def _survey(entry: Entry) -> Survey | InputError:
    try:
        sample = entry.load()
    except InputError as error:
        return error
    range_cm1 = None
    if isinstance(sample, Photo):
        kind, rows = "photo", np.ascontiguousarray(sample.pixels).reshape(1, -1)
    else:
        if isinstance(sample, Spectrum):
            kind, values = "spectrum", sample.counts
            range_cm1 = float(sample.shift_cm1[0]), float(sample.shift_cm1[-1])
        else:
            kind, values = "row of tile dimensions", sample.dimensions[None]
        rows = np.add(values, 0.0, dtype=float, order="C")  # -0 becomes 0
    digests, parts = [], []
    for at in range(len(rows)):  # numpy ends an iteration by an exception, which is slow
        row = rows[at]
        digests.append(hashlib.sha256(row.data).digest()[:16])
        # Blank and failed captures are alike without being copies, and must not tie their subjects together.
        if row[0] < row[-1] or row[0] > row[-1] or np.fmin.reduce(row) < np.fmax.reduce(row):
            parts.append(digests[-1])
    fingerprint = hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:32]
    return Survey(kind, fingerprint, parts, sample.simulated, range_cm1)
