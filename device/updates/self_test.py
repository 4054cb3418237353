"""The child process of `device.updates.activation.self_test`: checks one bundle, and prints the verdict as JSON."""

import sys
from pathlib import Path

from device.acquire.trained import apply_trained
from device.config import Config
from device.state_folder import StateFolder
from device.store import Store
from device.store.daemon_config import daemon_config
from hw.faults import Fault
from models.analysis.bundle import Bundle, decode_bundle
from models.analysis.known_answers import check_known_answers
from models.analysis.model import Model, load_model
from models.errors import BundleError, InputError
from models.io.console import print_json
from models.records.details import DaemonStarted


def load_checked(path: Path) -> Model:
    """Raises BundleError."""
    try:
        model = Model(decode_bundle(path.read_bytes()))
    except OSError as error:
        raise BundleError(f"it is unreadable ({error.strerror})", "unreadable") from error
    check_known_answers(model)
    return model


def load_named(path: Path) -> Model:
    """For a file that the user chose. Raises InputError, naming it."""
    model = load_model(path)
    try:
        check_known_answers(model)
    except BundleError as error:
        raise BundleError(f"{path}: {error}", error.code) from error
    return model


def check_settings(bundle: Bundle, config: Config) -> None:
    """Raises BundleError if the device's limits do not allow the capture settings that the model needs."""
    try:
        apply_trained(config, bundle.assay, bundle.capture)
    except Fault as fault:
        raise BundleError(fault.detail, fault.code) from fault


def _check_for_device(bundle: Bundle, state: StateFolder) -> None:
    """If the device's settings are not known yet, or unreadable, the daemon checks when it starts."""
    with Store(state) as store:
        try:
            config = daemon_config(store)
        except InputError:
            return
        if config.path or store.newest(DaemonStarted):
            check_settings(bundle, config)


if __name__ == "__main__":
    try:
        bundle = load_checked(Path(sys.argv[1])).bundle
        if sys.argv[2:]:
            _check_for_device(bundle, StateFolder(Path(sys.argv[2])))
        print_json({"model": bundle.id, "assay": bundle.assay, "simulated": bundle.simulated})
    except BundleError as error:
        print_json({"error": str(error), "code": error.code})
