"""Whether a device may capture samples the way that a model's were captured."""

from device.acquire.trained import apply_trained
from device.config import Config
from device.state_folder import StateFolder
from device.store import Store
from device.store.daemon_config import daemon_config
from hw.faults import Fault
from models.analysis.bundle import Bundle
from models.errors import BundleError, InputError
from models.records.details import DaemonStarted


def check_settings(bundle: Bundle, config: Config) -> None:
    """Raises BundleError if the device's limits do not allow the capture settings that the model needs."""
    try:
        apply_trained(config, bundle.assay, bundle.capture)
    except Fault as fault:
        raise BundleError(fault.detail, fault.code) from fault


def check_for_device(bundle: Bundle, state: StateFolder) -> None:
    """If the device's settings are not known yet, or unreadable, the daemon checks when it starts."""
    with Store(state) as store:
        try:
            config = daemon_config(store)
        except InputError:
            return
        if config.path or store.newest(DaemonStarted):
            check_settings(bundle, config)
