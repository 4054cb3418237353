"""The lots of filters and chips that the device has seen, and when each expires."""

import json
from datetime import date
from typing import NamedTuple

import msgspec

from device.config import Config
from device.store.store import Store
from device.supervisors import require_supervisor
from models.records.assay import Assay
from models.records.details import LotSeen
from models.records.event import Event
from models.records.identity import code_key


class Lot(NamedTuple):
    code: str
    expiry: date | None  # its last good day


class _Entered(msgspec.Struct):
    """What a record and a LotSeen both have."""

    lot: str
    expiry: date | None = None


def local_today(store: Store, config: Config) -> date:
    return store.clock.now().utc.astimezone(config.zone).date()


def find_lot(store: Store, assay: Assay, code: str) -> Lot | None:
    clause = "WHERE sequence = (SELECT iif(dated, dated, latest) FROM lots WHERE assay = ? AND key = ?)"
    return next(map(_as_lot, store.select(clause, assay, code_key(code))), None)


def recent_lots(store: Store, assay: Assay, limit: int | None = 10) -> list[Lot]:
    """The one last used or entered comes first."""
    keys = store.query(
        "SELECT key FROM lots WHERE assay = ? ORDER BY latest DESC LIMIT ?", assay, limit or -1
    )
    return [lot for (key,) in list(keys) if (lot := find_lot(store, assay, key))]


def keep_lot(
    store: Store, config: Config, assay: Assay, lot: Lot, operator: str, supervisor: str | None = None
) -> Lot:
    """Remembers a lot, expired or not, or corrects its expiry. With no expiry given, a known one stands.

    Returns the lot as it then stands. Raises InputError if an expired lot would become usable with no supervisor.
    """
    known = find_lot(store, assay, lot.code)
    if known and lot.expiry in (None, known.expiry):
        return Lot(lot.code, known.expiry)
    confirmed_by = None
    if known and known.expiry and lot.expiry and known.expiry < local_today(store, config) <= lot.expiry:
        action = f"lot {known.code} expired on {known.expiry}, and a later date"
        confirmed_by = require_supervisor(config, supervisor, operator, action)
    store.append(
        LotSeen(assay=assay, lot=lot.code, expiry=lot.expiry, operator=operator, supervisor=confirmed_by)
    )
    return lot


def _as_lot(event: Event) -> Lot:
    entered = msgspec.convert(json.loads(event.text), _Entered)
    return Lot(entered.lot, entered.expiry)
