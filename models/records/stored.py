"""A record as a device stores it, and as it stands once its amendments are applied."""

import json
from collections.abc import Iterable
from datetime import date
from typing import Any, Self

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from models.records.event import Event
from models.records.message import Finite, Json, Message, Name
from models.records.quality import Instrument
from models.records.record import Record

# Release 0.2.0 hides a result that has no label, so the stored form repeats the finding there, with this mark.
FINDING_ONLY = "label_is_finding"


class CaptureDetails(Message, frozen=True, kw_only=True):
    """The instrument, its settings as read back, and the calibration applied. Each assay sets its own."""

    instrument: Instrument | UnsetType = UNSET
    integration_ms: float | UnsetType = UNSET
    acquisitions: int | UnsetType = UNSET
    separate_spots: bool | UnsetType = UNSET
    laser_mw: float | UnsetType | None = UNSET
    wavelength_coefficients: tuple[float, ...] | UnsetType | None = UNSET
    nonlinearity_coefficients: tuple[float, ...] | UnsetType | None = UNSET
    usable_pixels: tuple[int, ...] | UnsetType | None = UNSET
    intensity_scale: float | UnsetType = UNSET
    dark_counts: float | UnsetType = UNSET
    shift_correction: tuple[float, float] | UnsetType | None = UNSET
    exposure_us: int | UnsetType = UNSET
    gain: float | UnsetType = UNSET
    flat_field: list[float] | UnsetType | None = UNSET
    calibration: str | None = None  # its event's id


class DriftSums(Message, frozen=True, kw_only=True):
    """Where the drift alarm stood after a test; see `models.analysis.drift.DriftState`."""

    sums: dict[str, float]
    runs: dict[str, int]


class StoredRecord(Record, frozen=True, kw_only=True):
    """The details of a "record" event."""

    subject: Name
    operator: Name
    lot: Name
    expiry: date | None = None
    flow_l_min: Finite | None = None
    volume_l: Finite | None = None  # None if the flow was typed, not measured
    sample: Name | None = None  # the raw sample's SHA-256
    capture: CaptureDetails | None = None
    drift: DriftSums | UnsetType = UNSET  # only if the test was counted

    @classmethod
    def from_json(cls, content: Any) -> Self:
        if isinstance(content, dict) and content.get(FINDING_ONLY):
            content = {name: value for name, value in content.items() if name != FINDING_ONLY}
            content["label"] = None
        return super().from_json(content)

    def to_text(self) -> str:
        stand_in = {"label": self.finding, FINDING_ONLY: True} if self.finding and not self.label else {}
        return json.dumps(self.to_json() | stand_in, allow_nan=False)


class Changes(Message, frozen=True, kw_only=True):
    """What a person may change. The model's own output is never amended."""

    subject: Name | UnsetType = UNSET
    operator: Name | UnsetType = UNSET
    lot: Name | UnsetType = UNSET
    expiry: date | UnsetType | None = UNSET  # a corrected lot brings its own
    decision: str | UnsetType | None = UNSET  # a person's reading; a blank one takes it back
    void: bool | UnsetType | None = UNSET  # withdraws the record

    def given(self) -> Json:
        return {
            name: value for name, value in asdict(self).items() if value is not UNSET and name != "unknown"
        }


class Amendment(Message, frozen=True, kw_only=True):
    """The details of an "amendment" event."""

    record: Name
    changes: Changes
    was: Changes
    by: str
    reason: str
    # The ids of the record's earlier amendments. Sequences cannot order them once a device has been restored.
    follows: tuple[str, ...] | UnsetType = UNSET
    # It only repeats what the fleet has, on a device that had lost it.
    restores: bool | UnsetType = UNSET


class AppliedAmendment(Amendment, frozen=True, kw_only=True):
    id: str
    sequence: int
    time: str
    clock_trusted: bool

    @classmethod
    def from_event(cls, event: Event) -> Self:
        """Raises ValueError."""
        return cls.from_json(Amendment.from_text(event.text).to_json() | event.stamp())


class CurrentRecord(StoredRecord, frozen=True, kw_only=True):
    """A record as users see it."""

    id: str
    sequence: int
    time: str
    clock_trusted: bool
    decision: str | None = None
    void: bool = False
    amendments: tuple[AppliedAmendment, ...] = ()
    in_doubt: bool | UnsetType = UNSET  # a drift alarm has since put this result in doubt

    def amendment_ids(self) -> tuple[str, ...]:
        """What its next amendment follows."""
        return tuple(sorted({name for item in self.amendments for name in (item.id, *(item.follows or ()))}))


def apply_amendments(event: Event, amendments: Iterable[AppliedAmendment] = ()) -> CurrentRecord:
    """A "record" event with its amendments, which come oldest first. Raises ValueError."""
    fields = asdict(StoredRecord.from_text(event.text)) | event.stamp()
    applied = tuple(amendments)
    for amendment in applied:
        fields |= amendment.changes.given()
    fields |= {"decision": (fields.get("decision") or "").strip() or None, "void": bool(fields.get("void"))}
    return CurrentRecord(**fields, amendments=applied)
