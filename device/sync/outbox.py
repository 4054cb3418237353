"""What the device has to tell the fleet."""

from collections.abc import Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from device.errors import DeviceError
from device.quality.drift import standing_alarm
from device.store import Store
from device.store.event import ChainedEvent
from device.store.model_in_use import model_in_use
from device.store.samples import MAX_SENT_BYTES, read_sample, sample_bytes
from device.updates.fleet_models import software_version
from device.updates.software.installation import Installation
from models.analysis.format import FORMAT as BUNDLE_FORMAT
from models.assays.table import ASSAYS
from models.protocol.messages import AssayStatus, DeviceStatus
from models.protocol.packets import MAX_EVENTS
from models.records.assay import Assay
from models.records.details import DaemonStarted
from models.records.event import RECORD
from models.records.quality import Control

BATCH_BYTES = 2 << 20  # what a dropped connection costs at most, unless one sample is larger


class Batch(NamedTuple):
    events: list[ChainedEvent]
    digests: dict[str, None]  # of their raw samples: each once, in order


def batches(store: Store, everything: bool, leave_out: Container[str]) -> Iterator[Batch]:
    """Oldest first. `everything` includes the events that a receipt already covers."""
    batch, size = Batch([], {}), 0
    for event in _events(store, everything):
        if event.id in leave_out:
            continue
        batch.events.append(event)
        size += len(event.text)
        digest = event.details.get("sample") if event.kind == RECORD else None
        if digest and (sample_size := sample_bytes(store.state, digest)) <= MAX_SENT_BYTES:
            batch.digests[digest] = None
            size += sample_size
        if size >= BATCH_BYTES or len(batch.events) == MAX_EVENTS:
            yield batch
            batch, size = Batch([], {}), 0
    if batch.events:
        yield batch


def read_samples(store: Store, batch: Batch) -> Iterator[bytes]:
    """Read only as they are sealed, so that a large photo is not kept beside its packet."""
    for digest in batch.digests:
        with suppress(DeviceError):  # a record whose sample is lost or pruned still goes
            yield read_sample(store.state, digest)


def describe_device(store: Store) -> DeviceStatus:
    started = store.newest(DaemonStarted)
    emulated = bool(started and started.details.emulated)
    return DeviceStatus(
        software=software_version(),
        emulated=emulated,
        clock_trusted=store.clock.now().trusted,
        free_mb=store.state.free_mb(),
        assays={assay: _describe_assay(store, assay, emulated) for assay in ASSAYS},
        bundle_format=BUNDLE_FORMAT,
        takes_software=bool((installation := Installation.find()) and installation.read_state().trust),
    )


def _describe_assay(store: Store, assay: Assay, emulated: bool) -> AssayStatus:
    model = model_in_use(store, assay)
    alarm = standing_alarm(store, assay, emulated, model)
    control = store.newest(Control, assay=assay)
    return AssayStatus(
        model=model,
        control_passed=control.details.passed if control else None,
        control_time=control.event.time if control else None,
        drift=alarm.message if alarm else None,
    )


def _events(store: Store, everything: bool) -> Iterator[ChainedEvent]:
    """A page at a time, so that no read stays open while receipts are written."""
    after, clause = 0, "WHERE sequence > ? ORDER BY sequence LIMIT ?"
    while page := list(store.select(clause, after, MAX_EVENTS)) if everything else store.unsent(after):
        yield from page
        after = page[-1].sequence
