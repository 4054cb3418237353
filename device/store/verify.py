"""Checking the store, and rebuilding a damaged one from what can still be read."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from device.errors import DeviceError
from device.state_folder import StateFolder, make_private_folder
from device.store.chain_head import read_head
from device.store.database import READ_SCHEMA, StoreDamaged, expected_schema
from device.store.event import GENESIS, ChainedEvent
from device.store.lookups import LOOKUPS
from device.store.samples import SamplePruned
from device.store.store import Store
from models.io.files import sync_folder
from models.records.details import Rebuild

_MAX_UNREADABLE_RUN = 10_000  # rows tried past the last readable one, when nothing says how many there were


def verify_store(state: StateFolder, *, samples: bool = True) -> list[str]:
    """What is wrong, one line each. Raises InputError if there is no store."""
    problems: list[str] = []
    try:
        with Store(state, create=False) as store:
            problems.extend(_problems(store, samples))
    except StoreDamaged as error:
        problems.append(error.problem)
    return problems


def _problems(store: Store, samples: bool) -> Iterator[str]:
    for (verdict,) in store.query("PRAGMA integrity_check(5)"):
        if verdict != "ok":
            yield f"the database file is damaged: {' '.join(verdict.split())}"
    if list(store.query(READ_SCHEMA)) != expected_schema():
        yield "the database's tables were changed"
    for table, rows in LOOKUPS.items():
        if any(store.query(f"SELECT 1 FROM ({rows} EXCEPT SELECT * FROM {table})", 1)):
            yield f"the table of {table} does not match the trail"
    waiting = (
        "SELECT 1 FROM unsent LEFT JOIN events USING (sequence) WHERE is_record IS NOT (kind = 'record')"
    )
    if any(store.query(waiting)):
        yield "the list of unsent events does not match the trail"
    previous = GENESIS
    for row in store.query("SELECT * FROM events ORDER BY sequence"):
        event = ChainedEvent.from_row(row)
        if event is None:
            yield f"event {row[0]} does not match its hash"
        elif event.previous != previous:
            yield f"the events before number {event.sequence} were removed or changed"
        elif samples:
            try:
                store.sample(event)
            except SamplePruned:
                pass
            except DeviceError as error:
                yield f"record {event.id}: {error.message}"
        previous = row[-1]
    store.check_end()


def rebuild_store(state: StateFolder, by: str) -> Rebuild:
    """Keeps the damaged files in a folder of their own, and starts a new trail with every event that is intact.

    The caller holds the daemon's lock and has no store open. Until the last step the damaged store stays in
    place, so a rebuild that is cut short is simply repeated.
    """
    with state.lock("sync", wait=True), state.lock("activation", wait=True):  # both write events
        return _rebuild(state, by)


def _rebuild(state: StateFolder, by: str) -> Rebuild:
    kept = next(path for number in count(1) if not (path := state.path / f"damaged-{number}").exists())
    make_private_folder(kept)
    old_files = list(state.path.glob("store.*"))
    for path in old_files:
        shutil.copy(path, kept)
    os.sync()
    seen = read_head(state.chain_head)
    fresh = StateFolder(state.path / "rebuilding")
    shutil.rmtree(fresh.path, ignore_errors=True)
    with Store(fresh) as store:
        last, saved = None, 0
        with store.transaction():
            for event in _salvage(state, seen[0] if seen else 0):
                last = store.insert(replace(event, previous=last.hash if last else GENESIS))
                saved += 1
        if last:
            store.remember_time(datetime.fromisoformat(last.time))
        highest = max(seen[0] if seen else 0, last.sequence if last else 0)
        rebuild = Rebuild(by=by, kept_in=kept.name, saved=saved, missing=highest - saved)
        store.append(rebuild)
    _swap(fresh, state)
    return rebuild


def _salvage(state: StateFolder, expected: int) -> Iterator[ChainedEvent]:
    """Row by row, so that one bad page costs only its own rows."""
    with suppress(DeviceError), Store(state, migrate=False) as store:
        sequence, end = 0, expected + _MAX_UNREADABLE_RUN
        while sequence < end:
            sequence += 1
            with suppress(DeviceError):
                row = next(store.query("SELECT * FROM events WHERE sequence = ?", sequence), None)
                if row and (event := ChainedEvent.from_row(row)):
                    end = max(end, sequence + _MAX_UNREADABLE_RUN)
                    yield event


def _swap(fresh: StateFolder, state: StateFolder) -> None:
    for suffix in ("-wal", "-shm"):
        Path(f"{state.database}{suffix}").unlink(missing_ok=True)
    fresh.database.replace(state.database)
    fresh.chain_head.replace(state.chain_head)
    sync_folder(state.path)
    shutil.rmtree(fresh.path)
