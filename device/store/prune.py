"""Freeing space by deleting raw samples of which a copy is known to be elsewhere. No record is ever deleted."""

from collections.abc import Iterator
from pathlib import Path

from device.store.samples import MAX_SENT_BYTES, delete_sample, sample_bytes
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


def prune(store: Store, operator: str | None, *, until_free_mb: int | None = None) -> Pruned:
    """With no operator it is automatic, and relies on the fleet's copies alone."""
    samples = freed_bytes = 0
    for digest, size in prunable(store, exported=operator is not None):
        if until_free_mb is not None and store.state.free_mb() >= until_free_mb:
            break
        delete_sample(store.state, digest)
        samples, freed_bytes = samples + 1, freed_bytes + size
    pruned = Pruned(operator=operator, samples=samples, freed_mb=round(freed_bytes / 2**20, 1))
    if samples:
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
