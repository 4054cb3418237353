"""Freeing space by deleting raw samples of which a copy is known to be elsewhere. No record is ever deleted."""

import math
from collections.abc import Iterator
from pathlib import Path

from device.store.samples import MAX_SENT_BYTES, delete_samples, sample_bytes
from device.store.store import Store
from models.records.details import Exported, Pruned

# Several records may share a sample. It stays until the fleet has acknowledged them all.
_SAMPLES = """
    SELECT json_extract(details, '$.sample') AS digest, count(unsent.sequence) AS waiting
    FROM events LEFT JOIN unsent USING (sequence) WHERE kind = 'record' AND digest IS NOT NULL
    GROUP BY digest ORDER BY min(sequence)"""


def prunable(store: Store, *, exported: bool) -> Iterator[tuple[str, int]]:
    """The digest and size of each sample that may go, oldest first.

    An export counts only if asked, and never on a device in a fleet, which still has to get its own copy.
    """
    copied = _exported_samples(store) if exported and not store.state.is_enrolled else set()
    for digest, waiting in list(store.query(_SAMPLES)):
        size = sample_bytes(store.state, digest) if digest in copied or not waiting else 0
        if size and (digest in copied or size <= MAX_SENT_BYTES):
            yield digest, size


def prune(store: Store, operator: str | None, *, wanted_mb: float = math.inf) -> Pruned:
    """Stops once `wanted_mb` is freed. With no operator it is automatic, and relies on the fleet's copies alone."""
    digests, freed_mb = [], 0.0
    for digest, size in prunable(store, exported=operator is not None):
        if freed_mb >= wanted_mb:
            break
        digests.append(digest)
        freed_mb += size / 2**20
    delete_samples(store.state, digests)
    pruned = Pruned(operator=operator, samples=len(digests), freed_mb=round(freed_mb, 1))
    if digests:
        store.append(pruned)
    return pruned


def _exported_samples(store: Store) -> set[str]:
    samples: set[str] = set()
    for event in store.events("exported"):
        export = Exported.from_text(event.text)
        # A stick that is not plugged in cannot be checked. A folder on the device's own disk can.
        if export.on_other_disk or Path(export.table).is_file():
            samples.update(export.samples)
    return samples
