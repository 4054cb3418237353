"""What the workflow knows of the world outside it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import NamedTuple

from device.clock import Moment
from device.scans import Code
from device.store.lots import Lot
from models.records.assay import Assay
from models.records.identity import code_key
from models.records.quality import ControlStatus
from models.records.stored import CurrentRecord


class Notice(NamedTuple):
    """Something to tell the operator. As an input it is news, which never interrupts them."""

    code: str  # a key of ALL_CODES, unless there is a detail
    assay: Assay | None = None
    detail: str = ""  # in English, for the technician


@dataclass(frozen=True, kw_only=True)
class AssayFacts:
    model: str | None  # None in collection mode
    lock: str | None  # the code that stops a test
    can_override: bool
    control: ControlStatus
    lots: tuple[Lot, ...]  # most recent first
    withheld_lots: frozenset[str] = frozenset()  # by `code_key`; a drift alarm refers their tests


@dataclass(frozen=True, kw_only=True)
class Facts:
    """A snapshot, and three look-ups that change nothing."""

    identify: Callable[[str], Code]
    find_lot: Callable[[Assay, str], Lot | None]
    approval_problem: Callable[[Code, str], str | None]  # of a supervisor's code, and the operator who asks
    now: Moment
    zone: tzinfo
    simulated: bool
    standard: str  # the substance that controls the spectrometer
    breath_s: int
    measures_flow: bool = False
    set_flow_l_min: float = 0
    flow_band_l_min: tuple[float, float] = (0, 0)
    operator: str = ""  # who is signed in
    operators: tuple[str, ...] = ()  # most recent first
    new_subject: str = ""
    assays: Mapping[Assay, AssayFacts] = field(default_factory=dict)  # none if the store is unusable
    history: tuple[CurrentRecord, ...] = ()  # newest first
    alerts: tuple[Notice, ...] = ()  # for the first screen
    offered_time: datetime | None = None  # a large jump of the clock, until someone confirms it
    enrolled: bool = False
    syncing: bool = False
    unsent: int = 0
    free_mb: int = 0

    @property
    def today(self) -> date:
        return self.now.utc.astimezone(self.zone).date()

    def is_withheld(self, assay: Assay | None, lot: Lot) -> bool:
        return bool(assay and assay in self.assays and code_key(lot.code) in self.assays[assay].withheld_lots)

    def is_expired(self, lot: Lot | None) -> bool:
        return bool(lot and lot.expiry and lot.expiry < self.today)
