"""Turning a client's request into a job."""

from collections.abc import Mapping
from typing import Any, TypeVar

from device.identifiers import checked_code, read_expiry
from device.workflow.machine import MAX_FLOW_L_MIN
from device.workflow.state import Job, JobKind
from models.errors import InputError
from models.records.samples import ASSAYS, Assay

T = TypeVar("T")
JOB_COMMANDS: dict[str, JobKind] = {
    "test": "test",
    "qc": "control",
    "calibrate": "calibration",
    "override": "override",
    "rebuild": "rebuild",
}


def read_job(request: Mapping[str, Any], *, emulated: bool) -> Job:
    """Raises InputError."""
    kind = JOB_COMMANDS[request["command"]]
    operator = checked_code("operator", field(request, "operator", str))
    if kind == "rebuild":
        return Job(kind, operator=operator)
    assay = read_assay(request)
    if kind != "test":
        substance, reason = field(request, "substance", str, ""), field(request, "reason", str, "")
        return Job(kind, assay, operator, substance=substance or None, reason=reason)
    subject, lot = (checked_code(role, field(request, role, str)) for role in ("subject", "lot"))
    expiry = field(request, "expiry", str, "")
    flow = _read_flow(request.get("flow_l_min"), assay, emulated)
    return Job(kind, assay, operator, subject, lot, read_expiry(expiry) if expiry else None, flow)


def read_assay(request: Mapping[str, Any]) -> Assay:
    for assay in ASSAYS:
        if request.get("assay") == assay:
            return assay
    raise InputError(f"the assay must be {' or '.join(ASSAYS)}")


def field(request: Mapping[str, Any], name: str, kind: type[T], default: T | None = None) -> T:
    value = request.get(name)
    value = default if value is None else value
    if not isinstance(value, kind):
        raise InputError(f"the request needs {name!r}, of type {kind.__name__}")
    return value


def _read_flow(flow: object, assay: Assay, emulated: bool) -> float | None:
    if flow is None:
        if assay == "filter" and not emulated:
            raise InputError("a filter test needs --flow, the meter's reading: flow changes the pattern")
        return None
    if not (isinstance(flow, int | float) and 0 < flow <= MAX_FLOW_L_MIN):
        raise InputError(f"the flow must be above 0 and at most {MAX_FLOW_L_MIN} L/min")
    return float(flow) if assay == "filter" else None
