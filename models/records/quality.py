"""The details of "calibration", "control" and "override" events."""

from typing import Literal

from msgspec import UNSET, UnsetType

from models.records.assay import Assay
from models.records.message import Message

FORMAT = 1


class Instrument(Message, frozen=True, kw_only=True, omit_defaults=True):
    """What a calibration is tied to."""

    model: str
    serial: str | None = None
    laser_nm: float | None = None
    aspect: float | None = None  # of a camera's frame


class QualityRun(Message, frozen=True, kw_only=True):
    """What all three have. The other fields are absent if the assay has no such measure, or the run failed early."""

    format: int = FORMAT
    assay: Assay
    simulated: bool
    passed: bool
    title: str
    message: str
    # Until the next boot, these two give its age whatever the clock says.
    boot: str | None
    uptime_s: float
    operator: str = ""
    supervisor: str | None = None  # who confirmed it
    # The message's template and what fills it, for other languages. Release 0.2.0 stored neither.
    cause: str = ""
    figures: dict[str, float | str] = {}  # noqa: RUF012


class Measurement(QualityRun, frozen=True, kw_only=True):
    substance: str | UnsetType = UNSET
    bands_cm1: list[tuple[float, float]] | UnsetType = UNSET  # (true, measured)
    height: float | UnsetType = UNSET  # of the tallest band
    paper: float | UnsetType = UNSET  # the grey level where the filter is brightest

    @property
    def strength(self) -> float:
        """Of the signal, in the assay's own units. 0 if the run failed early."""
        return self.height or self.paper or 0.0


class Calibration(Measurement, frozen=True, kw_only=True):
    kind: Literal["calibration"] = "calibration"
    instrument: Instrument | UnsetType = UNSET
    shift_correction: tuple[float, float] | UnsetType = UNSET
    flat_field: list[float] | UnsetType = UNSET


class Control(Measurement, frozen=True, kw_only=True):
    kind: Literal["control"] = "control"
    calibration: str | None = None  # the id of the one in force
    evenness: float | UnsetType = UNSET


class Override(QualityRun, frozen=True, kw_only=True):
    kind: Literal["override"] = "override"
    reason: str
    clears_drift: bool | UnsetType = UNSET  # otherwise it lifts the control lock


class ControlStatus(Message, frozen=True, kw_only=True):
    """Whether an assay's controls allow testing now. It is worked out, and never stored."""

    code: str | None  # why testing is locked
    summary: str
    locked: bool
    cause: str = ""  # the summary's template, and what fills it
    figures: dict[str, str] = {}  # noqa: RUF012
    run: Control | None = None  # the last control, if it failed
