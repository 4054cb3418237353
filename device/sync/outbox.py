"""What the device has to tell the fleet."""

from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from device.errors import DeviceError
from device.store import Event, Store
from device.updates.fleet_models import software_version
from models.protocol.packets import MAX_EVENTS, MAX_PACKET_BYTES

BATCH_BYTES = 2 << 20  # what a dropped connection costs at most, unless one sample is larger
MAX_SAMPLE_BYTES = MAX_PACKET_BYTES - 2 * BATCH_BYTES
# kind of event: the key that names the model in use after it
_MODEL_CHANGES = {"model_activated": "model", "model_failed": "using", "model_removed": "using"}


class Batch(NamedTuple):
    events: list[Event]
    samples: dict[str, bytes]  # by digest


def batches(store: Store, everything: bool, leave_out: Container[str]) -> Iterator[Batch]:
    """Oldest first. `everything` includes the events that a receipt already covers."""
    batch, size = Batch([], {}), 0
    for event in _events(store, everything):
        if event.id in leave_out:
            continue
        batch.events.append(event)
        size += len(event.text)
        with suppress(DeviceError):  # a record whose sample is lost still goes
            if (sample := store.sample(event)) and len(sample) <= MAX_SAMPLE_BYTES:
                batch.samples[event.details["sample"]] = sample
                size += len(sample)
        if size >= BATCH_BYTES or len(batch.events) == MAX_EVENTS:
            yield batch
            batch, size = Batch([], {}), 0
    if batch.events:
        yield batch


def describe_device(store: Store) -> dict[str, Any]:
    started = store.latest("started")
    assays = {}
    for assay in ("filter", "spectrum"):
        changes: list[tuple[int, str | None]] = [(0, None)]
        if started and assay in started.details["models"]:
            changes.append((started.sequence, started.details["models"][assay]))
        for kind, key in _MODEL_CHANGES.items():
            if event := store.latest(kind, assay=assay):
                changes.append((event.sequence, event.details[key]))
        control = store.latest("control", assay=assay)
        assays[assay] = {
            "model": max(changes)[1],
            "control_passed": control.details["passed"] if control else None,
            "control_time": control.time if control else None,
        }
    return {
        "software": software_version(),
        "emulated": bool(started and started.details["emulated"]),
        "clock_trusted": store.clock.now().trusted,
        "free_mb": store.state.free_mb(),
        "assays": assays,
    }


def _events(store: Store, everything: bool) -> Iterator[Event]:
    """A page at a time, so that no read stays open while receipts are written."""
    after, clause = 0, "WHERE sequence > ? ORDER BY sequence LIMIT ?"
    while page := list(store.select(clause, after, MAX_EVENTS)) if everything else store.unsent(after):
        yield from page
        after = page[-1].sequence
