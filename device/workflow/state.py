"""What the workflow knows, hears and asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import Enum, auto
from typing import NamedTuple

from device.clock import Moment
from device.requests import Job, JobResult, RunTest
from models.records.assay import Assay
from models.records.stored import CurrentRecord


class Step(Enum):
    HOME = auto()
    OPERATOR = auto()
    SUBJECT = auto()
    ASSAY = auto()
    LOT = auto()
    SPELL = auto()  # entering the code that the step before asked for
    YEAR = auto()
    MONTH = auto()
    PREPARE = auto()
    READY = auto()
    INHALE = auto()
    EXHALE = auto()  # through the filter, for as long as the breath in
    FLOW = auto()
    LOAD = auto()
    RUNNING = auto()
    OUTCOME = auto()
    HISTORY = auto()
    STATUS = auto()
    SERVICE = auto()
    REASON = auto()
    REPORT = auto()
    NOTICE = auto()
    CONFIRM_OFF = auto()
    OFF = auto()
    DAMAGED = auto()


class Choice(Enum):
    """Menu entries that are not data."""

    TEST = auto()
    HISTORY = auto()
    STATUS = auto()
    SERVICE = auto()
    SYNC = auto()
    SWITCH_OFF = auto()
    NEW_SUBJECT = auto()
    SPELL = auto()
    DONE = auto()
    DELETE = auto()
    NO_EXPIRY = auto()
    CONTROL = auto()
    CALIBRATION = auto()
    OVERRIDE = auto()
    NO_MATERIAL = auto()
    SUPERVISOR = auto()
    REBUILD = auto()


@dataclass(frozen=True)
class Form:
    """What has been entered for a job so far."""

    kind: type[Job] = RunTest
    assay: Assay = "filter"
    operator: str = ""
    subject: str = ""
    lot: str = ""
    expiry: date | None = None
    flow_l_min: float | None = None


class Lot(NamedTuple):
    code: str
    expiry: date | None


@dataclass(frozen=True, kw_only=True)
class AssayFacts:
    model: str | None  # None in collection mode
    blocked_by: str | None  # the code that stops a test
    control: str  # a summary
    instruction: str  # for a control or a calibration
    lots: tuple[Lot, ...]  # most recently used first


@dataclass(frozen=True, kw_only=True)
class Facts:
    """A snapshot of the world outside the workflow."""

    now: Moment
    simulated: bool
    assays: Mapping[Assay, AssayFacts] = field(default_factory=dict)  # none if the store is unusable
    history: tuple[CurrentRecord, ...] = ()  # newest first
    new_subject: str = ""
    set_flow_l_min: float = 0
    inhale_s: int = 0
    enrolled: bool = False
    syncing: bool = False
    unsent: int = 0
    free_mb: int = 0


class Notice(NamedTuple):
    """As an input, it is news that never interrupts the operator."""

    code: str
    message: str = ""  # for a code that has no words of its own


@dataclass(frozen=True)
class State:
    step: Step = Step.HOME
    form: Form = Form()
    before: "State | None" = None  # where Back leads
    cursor: int = 0  # the menu entry, the page of a text, or the seconds breathed
    text: str = ""  # spelt so far
    progress: float = 0.0
    cancelling: bool = False
    shown: JobResult | Notice | None = None


@dataclass(frozen=True)
class Pressed:
    button: str  # "back", "next" or "select"


@dataclass(frozen=True)
class Scanned:
    text: str


@dataclass(frozen=True)
class TimedOut:
    """The state has stood for its `patience_s`."""


@dataclass(frozen=True)
class Started:
    """A job came from the command line."""

    job: Job


@dataclass(frozen=True)
class Progressed:
    fraction: float


@dataclass(frozen=True)
class Finished:
    """The job is over, and what it gave is on disk."""

    shown: JobResult | Notice


Input = Pressed | Scanned | TimedOut | Started | Progressed | Finished | Notice


class Order(Enum):
    CANCEL = auto()
    SYNC = auto()
    POWER_OFF = auto()


Effect = Job | Order
