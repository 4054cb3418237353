"""The details of the audit trail's other events, and the one table of every kind of event."""

from datetime import date, datetime

from models.records.assay import Assay
from models.records.event import AMENDMENT, RECORD
from models.records.message import Message
from models.records.quality import Calibration, Control, Override
from models.records.stored import Amendment, StoredRecord


class DaemonStarted(Message, frozen=True, kw_only=True):
    version: str
    emulated: bool
    models: dict[Assay, str | None]
    config: str | None = None  # the path of its settings


class DaemonStopped(Message, frozen=True, kw_only=True):
    pass


class ModelActivated(Message, frozen=True, kw_only=True):
    model: str
    assay: Assay
    simulated: bool
    source: str
    overrides: tuple[str, ...] = ()  # the objections to the model that the user overrode


class ModelRemoved(Message, frozen=True, kw_only=True):
    assay: Assay
    using: str | None  # the model in use afterwards


class Problem(Message, frozen=True, kw_only=True):
    """What the three below share, and the fleet shows."""

    code: str
    message: str


class ModelRefused(Problem, frozen=True, kw_only=True):
    source: str


class ModelFailed(Problem, frozen=True, kw_only=True):
    assay: Assay
    using: str | None = None


class UpdateRefused(Problem, frozen=True, kw_only=True):
    serial: int  # of the signed repository that the device had then


class DecisionRefused(Message, frozen=True, kw_only=True):
    """Logged under the decision's id."""

    message: str


class Enrolled(Message, frozen=True, kw_only=True):
    fleet: str
    name: str


class ClockReset(Message, frozen=True, kw_only=True):
    operator: str
    was: str


class Rebuild(Message, frozen=True, kw_only=True):
    by: str
    kept_in: str  # the folder that holds the damaged files
    saved: int  # events
    missing: int


class ClockJump(Message, frozen=True, kw_only=True):
    """A fleet's time that is far ahead of the device's. It is logged when it is offered, and again when answered."""

    to: datetime
    accepted: bool | None = None
    operator: str | None = None


class SignedIn(Message, frozen=True, kw_only=True):
    operator: str


class LotSeen(Message, frozen=True, kw_only=True):
    """A lot was first entered, or its expiry was corrected."""

    assay: Assay
    lot: str
    expiry: date | None
    operator: str
    supervisor: str | None = None


class Exported(Message, frozen=True, kw_only=True):
    table: str  # the cohort's path
    on_other_disk: bool
    by: tuple[str, ...] = ()  # the operator and the supervisor, if it was done from the display
    samples: list[str]  # digests. A large export is logged in several events


class Pruned(Message, frozen=True, kw_only=True):
    operator: str | None  # None if the device did it by itself
    samples: int
    freed_mb: float


class DriftAlarm(Message, frozen=True, kw_only=True):
    assay: Assay
    simulated: bool
    model: str
    message: str
    lots: list[str]  # those of the tests that raised it; results are withheld for them
    in_doubt: list[str]  # the ids of the results that were given while the evidence grew


# These names are stored, so they never change.
KINDS: dict[type[Message], str] = {
    StoredRecord: RECORD,
    Amendment: AMENDMENT,
    Calibration: "calibration",
    Control: "control",
    Override: "override",
    DaemonStarted: "started",
    DaemonStopped: "stopped",
    ModelActivated: "model_activated",
    ModelRemoved: "model_removed",
    ModelRefused: "model_refused",
    ModelFailed: "model_failed",
    UpdateRefused: "update_refused",
    DecisionRefused: "decision_refused",
    Enrolled: "enrolled",
    ClockReset: "clock_reset",
    Rebuild: "store_rebuilt",
    ClockJump: "clock_jump",
    SignedIn: "signed_in",
    LotSeen: "lot",
    Exported: "exported",
    Pruned: "pruned",
    DriftAlarm: "drift_alarm",
}
