"""The child process of `device.updates.activation.self_test`: checks one bundle, and prints the verdict as JSON."""

import sys
from pathlib import Path

from device.state_folder import StateFolder
from models.analysis.bundle import decode_bundle
from models.analysis.known_answers import check_known_answers
from models.analysis.model import Model, load_model
from models.errors import BundleError
from models.io.console import print_json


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


if __name__ == "__main__":
    try:
        bundle = load_checked(Path(sys.argv[1])).bundle
        if sys.argv[2:]:
            from device.updates.settings_check import check_for_device  # slow to import

            check_for_device(bundle, StateFolder(Path(sys.argv[2])))
        print_json({"model": bundle.id, "assay": bundle.assay, "simulated": bundle.simulated})
    except BundleError as error:
        print_json({"error": str(error), "code": error.code})
