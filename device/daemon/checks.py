"""Checking a job that came from a client. The buttons can only enter good ones."""

from msgspec.structs import replace

from device.config import Config
from device.identifiers import checked_code
from device.requests import MAX_FLOW_L_MIN, ConfirmClock, Job, Prune, RebuildStore, RunControl, RunTest
from device.scans import CodeKind, require_code, require_lot
from models.assays.table import ASSAYS
from models.errors import InputError
from models.records.identity import code_key


def checked_job(job: Job, config: Config) -> Job:
    """With its codes as they are stored. Raises InputError."""
    if isinstance(job, RebuildStore):  # its operator is a login name, and no badge
        return replace(job, operator=checked_code("operator", job.operator))
    job = replace(job, operator=require_code(config, CodeKind.BADGE, job.operator).text)
    if not isinstance(job, RunControl | Prune | ConfirmClock) and job.supervisor is not None:
        job = replace(job, supervisor=require_code(config, CodeKind.BADGE, job.supervisor).text)
    if not isinstance(job, RunTest):
        return job
    subject, flow = require_code(config, CodeKind.SUBJECT, job.subject).text, job.flow_l_min
    if code_key(subject) == code_key(job.operator):
        raise InputError(f"the subject code {subject!r} is the operator's own badge", "badge_again")
    lot, expiry = require_lot(config, job.lot, job.expiry)
    needs_flow = ASSAYS[job.assay].needs_flow
    if flow is None and needs_flow and not config.emulate:
        raise InputError(f"a {job.assay} test needs --flow, the meter's reading: flow changes the pattern")
    if flow is not None and not 0 < flow <= MAX_FLOW_L_MIN:
        raise InputError(f"the flow must be above 0 and at most {MAX_FLOW_L_MIN} L/min")
    return replace(
        job,
        subject=subject,
        lot=lot,
        expiry=expiry.isoformat() if expiry else None,
        flow_l_min=flow if needs_flow else None,
    )
