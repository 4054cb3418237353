"""Which calibration is in force, and whether a new one is near enough to replace it unasked."""

from msgspec import UNSET

from device.config import Config, ControlSettings
from device.quality.runs import Failure
from device.store.store import Logged, Store
from hw.faults import Fault
from models.records.assay import Assay
from models.records.quality import FORMAT, Calibration

FAR_CM1 = 10.0


def latest_calibration(store: Store, config: Config, assay: Assay) -> Logged[Calibration] | None:
    """A failed attempt leaves the last good one in force; an emulated one never touches a real sensor."""
    return store.newest(Calibration, assay=assay, simulated=config.emulate, passed=True)


def current_calibration(store: Store, config: Config, assay: Assay) -> Logged[Calibration] | None:
    """Raises Fault if this version cannot apply it."""
    calibration = latest_calibration(store, config, assay)
    if calibration and calibration.details.format > FORMAT:
        raise Fault("calibration_mismatch", "a newer Breathprint made it")
    return calibration


def strength_at_calibration(store: Store, config: Config, assay: Assay) -> Calibration | None:
    """The latest calibration on the reference that controls use, since no other says how strong it should be."""
    for substance in (config.controls.standard, None):  # a blank filter has none
        if found := store.newest(
            Calibration, assay=assay, simulated=config.emulate, passed=True, substance=substance
        ):
            return found.details
    return None


def check_near(new: Calibration, last: Calibration, limits: ControlSettings) -> None:
    """Raises Failure if the change is large enough that a fault could become the new reference."""
    if (
        new.substance != last.substance
        or last.instrument not in (UNSET, new.instrument)
        or last.format > FORMAT
    ):
        raise Failure("far_setup")
    if abs((ratio := new.strength / last.strength) - 1) > limits.intensity_tolerance:
        raise Failure("far_signal", ratio=ratio)
    if new.bands_cm1 and new.shift_correction and last.shift_correction:
        offset, slope = (
            now - was for now, was in zip(new.shift_correction, last.shift_correction, strict=True)
        )
        moved_cm1 = max(abs(offset + slope * measured) for _, measured in new.bands_cm1)
        if moved_cm1 > max(FAR_CM1, limits.shift_tolerance_cm1):
            raise Failure("far_axis", moved_cm1=moved_cm1)
