"""Checking a job that came from a client. The buttons can only enter good ones."""

from msgspec.structs import replace

from device.config import Config
from device.identifiers import checked_code
from device.requests import MAX_FLOW_L_MIN, Job, RunTest
from models.assays.table import ASSAYS
from models.errors import InputError


def checked_job(job: Job, config: Config) -> Job:
    """With its codes as they are stored. Raises InputError."""
    job = replace(job, operator=checked_code("operator", job.operator))
    if not isinstance(job, RunTest):
        return job
    subject, lot, flow = checked_code("subject", job.subject), checked_code("lot", job.lot), job.flow_l_min
    needs_flow = ASSAYS[job.assay].needs_flow
    if flow is None and needs_flow and not config.emulate:
        raise InputError(f"a {job.assay} test needs --flow, the meter's reading: flow changes the pattern")
    if flow is not None and not 0 < flow <= MAX_FLOW_L_MIN:
        raise InputError(f"the flow must be above 0 and at most {MAX_FLOW_L_MIN} L/min")
    return replace(job, subject=subject, lot=lot, flow_l_min=flow if needs_flow else None)
