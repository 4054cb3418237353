"""What the daemon answers, besides the records and quality runs that it stores."""

from msgspec import UNSET, UnsetType

from models.records.assay import Assay
from models.records.details import DriftAlarm
from models.records.message import Message
from models.records.quality import ControlStatus


class Done(Message, frozen=True):
    pass


class Models(Message, frozen=True, kw_only=True):
    models: dict[Assay, str | None]  # ids; None in collection mode


class Status(Models, frozen=True, kw_only=True):
    ready: bool
    busy: bool
    # These seven come from the store, so they are empty while it cannot be read.
    unsent: int | None = None
    controls: dict[Assay, ControlStatus] = {}  # noqa: RUF012
    blocked: dict[Assay, str] = {}  # noqa: RUF012
    drift: dict[Assay, DriftAlarm] = {}  # noqa: RUF012
    time: str | None = None
    pending_time: str | None = None  # a fleet's, until someone confirms it
    clock_trusted: bool = False
    emulated: bool
    simulated: bool
    enrolled: bool
    free_mb: int
    problems: list[str]
    panel: str | None


class StickExport(Message, frozen=True, kw_only=True):
    folder: str  # on the stick
    samples: int
    unreadable: int  # samples that were left out


class Screen(Message, frozen=True, kw_only=True):
    """What an emulated display holds."""

    frame: int  # counts the changes
    step: str
    text: list[str]
    keys: dict[str, str]
    png: bytes | UnsetType = UNSET


class EmulatorOptions(Message, frozen=True, kw_only=True):
    faults: dict[str, str]  # name: description
    samples: dict[Assay, list[str]]
