"""What a client may ask of the daemon. Each request names the type of its reply; its tag is the wire's "command"."""

from typing import Generic, TypeVar, get_args

import msgspec

from device.replies import Done, EmulatorOptions, Models, Screen, Status, StickExport
from models.records.assay import Assay, Standard
from models.records.details import ClockJump, ModelActivated, Pruned, Rebuild
from models.records.message import Message
from models.records.quality import Calibration, Control, Override
from models.records.stored import CurrentRecord

MAX_FLOW_L_MIN = 300

R = TypeVar("R", bound=Message, covariant=True)


class Request(msgspec.Struct, Generic[R], frozen=True, tag_field="command"):
    @classmethod
    def reply_type(cls) -> type[R]:
        reply: type[R] = get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]
        return reply


class RunTest(Request[CurrentRecord], frozen=True, tag="test"):
    assay: Assay
    operator: str
    subject: str
    lot: str
    expiry: str | None = None  # YYYY-MM or YYYY-MM-DD
    flow_l_min: float | None = None
    volume_l: float | None = None  # only if a sensor measured the breath
    supervisor: str | None = None  # needed to give an expired lot a later expiry


class RunControl(Request[Control], frozen=True, tag="qc"):
    assay: Assay
    operator: str


class Calibrate(Request[Calibration], frozen=True, tag="calibrate"):
    assay: Assay
    operator: str
    substance: Standard | None = None
    supervisor: str | None = None  # needed if it is far from the last one


class OverrideLock(Request[Override], frozen=True, tag="override"):
    assay: Assay
    operator: str
    reason: str
    supervisor: str | None = None


class AmendRecord(Request[CurrentRecord], frozen=True, tag="amend"):
    """What is None stays as it is. A new lot brings its own expiry."""

    record: str
    operator: str
    reason: str
    subject: str | None = None
    lot: str | None = None
    expiry: str | None = None
    void: bool | None = None
    tested_by: str | None = None
    decision: str | None = None
    supervisor: str | None = None


class Prune(Request[Pruned], frozen=True, tag="prune"):
    operator: str


class ConfirmClock(Request[ClockJump], frozen=True, tag="confirm_clock"):
    operator: str
    accept: bool


class ExportToStick(Request[StickExport], frozen=True, tag="export_to_stick"):
    operator: str
    supervisor: str | None = None


class InstallFromStick(Request[ModelActivated], frozen=True, tag="install_from_stick"):
    operator: str
    supervisor: str | None = None


class RebuildStore(Request[Rebuild], frozen=True, tag="rebuild"):
    operator: str


class GetStatus(Request[Status], frozen=True, tag="status"):
    pass


class CancelJob(Request[Done], frozen=True, tag="cancel"):
    """Only a job that a client started."""


class ReloadModels(Request[Models], frozen=True, tag="reload"):
    pass


class GetScreen(Request[Screen], frozen=True, tag="screen"):
    png_unless_frame: int | None = None  # asks for a picture, unless the display still holds this frame


class Press(GetScreen, frozen=True, kw_only=True, tag="press"):
    button: str


class Scan(GetScreen, frozen=True, kw_only=True, tag="scan"):
    text: str


class InjectFault(GetScreen, frozen=True, kw_only=True, tag="inject"):
    fault: str


class ChooseSample(GetScreen, frozen=True, kw_only=True, tag="choose"):
    assay: Assay
    index: int


class GetOptions(Request[EmulatorOptions], frozen=True, tag="options"):
    pass


# The worker runs one job at a time. What a job gives is on disk before anyone sees it.
Job = (
    RunTest
    | RunControl
    | Calibrate
    | OverrideLock
    | AmendRecord
    | Prune
    | ConfirmClock
    | ExportToStick
    | InstallFromStick
    | RebuildStore
)
JobResult = (
    CurrentRecord
    | Control
    | Calibration
    | Override
    | Pruned
    | ClockJump
    | StickExport
    | ModelActivated
    | Rebuild
)
EmulatorRequest = GetScreen | Press | Scan | InjectFault | ChooseSample | GetOptions
AnyRequest = Job | GetStatus | CancelJob | ReloadModels | EmulatorRequest
