"""What a client may ask of the daemon. Each request names the type of its reply; its tag is the wire's "command"."""

from typing import Generic, TypeVar, get_args

import msgspec

from device.replies import Done, EmulatorOptions, Models, Screen, Status
from models.records.assay import Assay, Standard
from models.records.details import Rebuild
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


class RunControl(Request[Control], frozen=True, tag="qc"):
    assay: Assay
    operator: str


class Calibrate(Request[Calibration], frozen=True, tag="calibrate"):
    assay: Assay
    operator: str
    substance: Standard | None = None


class OverrideLock(Request[Override], frozen=True, tag="override"):
    assay: Assay
    operator: str
    reason: str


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
Job = RunTest | RunControl | Calibrate | OverrideLock | RebuildStore
JobResult = CurrentRecord | Control | Calibration | Override | Rebuild
EmulatorRequest = GetScreen | Press | Scan | InjectFault | ChooseSample | GetOptions
AnyRequest = Job | GetStatus | CancelJob | ReloadModels | EmulatorRequest
