"""Which calibration is in force."""

from device.config import Config
from device.store.store import Logged, Store
from hw.faults import Fault
from models.records.quality import FORMAT, Calibration
from models.records.samples import Assay


def latest_calibration(store: Store, config: Config, assay: Assay) -> Logged[Calibration] | None:
    """A failed attempt leaves the last good one in force; an emulated one never touches a real sensor."""
    return store.newest(Calibration, assay=assay, simulated=config.emulate, passed=True)


def current_calibration(store: Store, config: Config, assay: Assay) -> Logged[Calibration] | None:
    """Raises Fault if this version cannot apply it."""
    calibration = latest_calibration(store, config, assay)
    if calibration and calibration.details.format > FORMAT:
        raise Fault("calibration_mismatch", "a newer Breathprint made it")
    return calibration
