"""An operator's correction of a record, from the display or the command line."""

from msgspec import UNSET
from msgspec.structs import replace

from device.config import Config
from device.requests import AmendRecord
from device.scans import CodeKind, require_code, require_lot
from device.store import Store
from device.store.lots import keep_lot
from device.store.records import amend, complete_id, find_record
from models.errors import InputError
from models.records.identity import code_key
from models.records.stored import Changes, CurrentRecord


def correct_record(store: Store, config: Config, job: AmendRecord) -> CurrentRecord:
    """An expiry is also remembered for the lot's later tests. Raises InputError."""
    if not job.reason.strip():
        raise InputError("a correction needs a reason")
    operator = require_code(config, CodeKind.BADGE, job.operator).text
    record = find_record(store, complete_id(store, job.record))
    changes = Changes(
        subject=UNSET if job.subject is None else require_code(config, CodeKind.SUBJECT, job.subject).text,
        operator=UNSET if job.tested_by is None else require_code(config, CodeKind.BADGE, job.tested_by).text,
        decision=UNSET if job.decision is None else job.decision,
        void=UNSET if job.void is None else job.void,
    )
    subject, tested_by = changes.subject or record.subject, changes.operator or record.operator
    if (changes.subject or changes.operator) and code_key(subject) == code_key(tested_by):
        raise InputError(f"the subject code {subject!r} is the operator's own badge", "badge_again")
    if job.lot is not None or job.expiry is not None:
        entered = require_lot(config, record.lot if job.lot is None else job.lot, job.expiry)
        lot = keep_lot(store, config, record.assay, entered, operator, job.supervisor)
        changes = replace(changes, lot=UNSET if job.lot is None else lot.code, expiry=lot.expiry)
    if not changes.given():
        raise InputError("a correction must change something")
    amend(store, record.id, changes, by=operator, reason=job.reason)
    return find_record(store, record.id)
