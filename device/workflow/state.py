"""Where the workflow stands, what it hears and what it asks for."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from device.acquire.breath import Breath
from device.requests import Job, JobResult
from device.scans import Code, CodeKind
from device.store.lots import Lot
from device.workflow.facts import Notice
from models.records.assay import Assay
from models.records.stored import CurrentRecord


class Step(Enum):
    HOME = auto()
    SERVICE = auto()
    HISTORY = auto()
    CORRECT = auto()
    STATUS = auto()
    # Filling in a form.
    OPERATOR = auto()
    SUPERVISOR = auto()
    ASSAY = auto()
    SUBJECT = auto()
    LOT = auto()
    YEAR = auto()
    MONTH = auto()
    REASON = auto()
    SPELL = auto()  # entering the code that the step before asked for
    CONFIRM = auto()
    CHANGE = auto()
    # Questions about a code.
    NEW_OPERATOR = auto()
    WHICH_KIND = auto()
    WRONG_KIND = auto()
    EXPIRED = auto()
    # Taking the sample.
    PREPARE = auto()
    READY = auto()
    INHALE = auto()
    EXHALE = auto()  # through the filter, for as long as the breath in
    BLOW = auto()  # the same, with a flow sensor
    FLOW = auto()
    FLOW_SET = auto()
    FLOW_ABOVE = auto()
    FLOW_BELOW = auto()
    DISCARD = auto()
    LOAD = auto()
    RUNNING = auto()
    MOVE_CHIP = auto()
    # What came of it.
    OUTCOME = auto()
    REPORT = auto()
    NOTICE = auto()
    CONFIRM_OFF = auto()
    OFF = auto()
    DAMAGED = auto()


class Task(Enum):
    """What a form is for."""

    TEST = auto()
    SIGN_IN = auto()
    CONTROL = auto()
    CALIBRATION = auto()
    OVERRIDE = auto()
    CORRECT_SUBJECT = auto()
    CORRECT_LOT = auto()
    WITHDRAW = auto()
    PRUNE = auto()
    EXPORT = auto()
    INSTALL = auto()
    SET_CLOCK = auto()
    REBUILD = auto()


MEASURING = (Task.TEST, Task.CONTROL, Task.CALIBRATION)  # only these can be cancelled


@dataclass(frozen=True)
class Form:
    """What has been entered so far."""

    task: Task = Task.TEST
    operator: str = ""
    supervisor: str = ""
    assay: Assay | None = None
    subject: str = ""
    lot: Lot | None = None
    has_new_expiry: bool = False  # it was just read or entered, and the store has yet to hear of it
    flow_l_min: float | None = None
    volume_l: float | None = None
    reason: str = ""
    record: CurrentRecord | None = None  # the one to correct


class Pressed(NamedTuple):
    button: str  # "back", "next" or "select"
    pages: int = 1  # that the screen's text took


class Scanned(NamedTuple):
    text: str


@dataclass(frozen=True)
class TimedOut:
    """The state has stood for its `patience_s`."""


class Started(NamedTuple):
    """A job came from the command line."""

    job: Job


class Progressed(NamedTuple):
    fraction: float
    flow_l_min: float = 0.0  # during a measured breath


class NextSpot(NamedTuple):
    """The laser is off, and the job waits for `Order.CONTINUE`."""

    number: int
    total: int


class Finished(NamedTuple):
    """The worker is done. What a job gave is on disk."""

    result: JobResult | Breath | Notice


Input = Pressed | Scanned | TimedOut | Started | Progressed | NextSpot | Finished | Notice


class Order(Enum):
    CANCEL = auto()
    CONTINUE = auto()
    MEASURE_BREATH = auto()
    SYNC = auto()
    POWER_OFF = auto()


class SignIn(NamedTuple):
    operator: str  # blank signs out


class KeepLot(NamedTuple):
    assay: Assay
    lot: Lot
    operator: str
    supervisor: str


Effect = Job | Order | SignIn | KeepLot


@dataclass(frozen=True)
class State:
    step: Step = Step.HOME
    form: Form = Form()
    before: "State | None" = None  # where Back leads
    cursor: int = 0  # the menu entry, the page of a text, or the seconds breathed
    text: str = ""  # spelt so far
    letters: str = ""  # those still to choose from, while one is being added
    shown: JobResult | Notice | Code | NextSpot | None = None
    progress: Progressed = Progressed(0.0)  # noqa: RUF009
    cancelling: bool = False
    taken: CodeKind | None = (
        None  # the code that led here, which a menu names so that no scan goes unanswered
    )
    refused_scan: bool = False  # shown until the next press or scan
    effects: tuple[Effect, ...] = ()  # of arriving here; `advance` hands them out

    def go(self, step: Step, form: Form | None = None) -> "State":
        return State(step, form or self.form, before=self)

    def show(self, step: Step, shown: JobResult | Notice | Code) -> "State":
        return State(step, self.form, before=self, shown=shown)

    def ask_for(self, effect: Effect) -> "State":
        return replace(self, effects=(effect, *self.effects))

    def earlier(self, step: Step) -> "State | None":
        """This state, or the last one before it, that is at that step."""
        return self if self.step is step else self.before and self.before.earlier(step)
