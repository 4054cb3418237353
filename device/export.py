"""Writing the stored raw samples as a cohort to label."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from device.errors import DeviceError
from device.store import Store
from device.store.records import all_records
from device.store.samples import SamplePruned, read_sample
from models.analysis.capture import capture_columns
from models.errors import InputError
from models.io.cohort_writer import write_cohort
from models.records.assay import Assay
from models.records.details import Exported
from models.records.raw_sample import decode_sample
from models.records.samples import Sample

_SAMPLES_IN_AN_EVENT = 200  # so that a packet full of such events stays within its limit


@dataclass
class Export:
    table: Path | None = None  # None if there was nothing to write
    samples: list[str] = field(default_factory=list)  # digests
    pruned: int = 0
    unreadable: list[str] = field(default_factory=list)  # why each was left out


def export_cohort(
    store: Store, assay: Assay, out: Path, *, everything: bool = False, by: tuple[str, ...] = ()
) -> Export:
    """`everything` includes invalid and withdrawn tests. What was written is logged. Raises InputError or OSError."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: the folder is not empty, and labels in it would be lost; name a new one")
    export = Export()
    tests = _tests(store, assay, everything, export)
    if first := next(tests, None):
        export.table = write_cohort(out, chain([first], tests))
        on_other_disk = out.stat().st_dev != store.state.path.stat().st_dev
        with suppress(DeviceError):  # a full or damaged store must not keep samples from leaving
            for at in range(0, len(export.samples), _SAMPLES_IN_AN_EVENT):
                samples = export.samples[at : at + _SAMPLES_IN_AN_EVENT]
                table = str(export.table.absolute())
                store.append(Exported(table=table, on_other_disk=on_other_disk, by=by, samples=samples))
    return export


def _tests(
    store: Store, assay: Assay, everything: bool, export: Export
) -> Iterator[tuple[Sample, dict[str, str]]]:
    for record in all_records(store):
        sound = record.outcome in ("result", "refer") and not record.void
        if record.assay != assay or not record.sample or not (sound or everything):
            continue
        try:
            sample = decode_sample(read_sample(store.state, record.sample))
        except SamplePruned:
            export.pruned += 1
        except DeviceError as error:
            export.unreadable.append(f"record {record.id} is left out: {error.message}")
        else:
            export.samples.append(record.sample)
            # The model's own output is left out, so that it can neither become a label nor sway one.
            entered = {"subject": record.subject, "label": "", "record": record.id, "time": record.time}
            yield (
                sample,
                entered | {"operator": record.operator, "lot": record.lot} | capture_columns(record.capture),
            )
