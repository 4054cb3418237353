"""Which model each assay runs."""

import logging
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from device.config import Config
from device.state_folder import StateFolder
from device.updates.activation import SIMULATED_ON_REAL, self_test, slots
from device.updates.self_test import load_checked, load_named
from device.updates.settings_check import check_settings
from models.analysis.model import Model
from models.errors import BundleError
from models.records.details import ModelFailed
from models.records.samples import Assay

log = logging.getLogger(__name__)


class ActiveModels:
    """Only the worker thread calls `refresh`, so a model never changes during a test."""

    def __init__(
        self,
        state: StateFolder,
        config: Config,
        *,
        given: Mapping[Assay, Model],
        defaults: Mapping[Assay, Path],
    ) -> None:
        """`given` models win over installed ones; `defaults` serve where none is installed. Neither is copied."""
        self._state, self._config, self._given, self._defaults = state, config, given, defaults
        self._stamps: dict[Assay, object] = {}
        self.in_use: dict[Assay, Model | None] = {assay: given.get(assay) for assay in config.assays}
        self.problems: dict[Assay, list[str]] = {assay: [] for assay in config.assays}

    @property
    def is_loaded(self) -> bool:
        return bool(self._stamps or self._given)

    def ids(self) -> dict[Assay, str | None]:
        return {assay: model.bundle.id if model else None for assay, model in self.in_use.items()}

    def refresh(self) -> list[ModelFailed]:
        """Loads what has changed on disk. Returns each bundle that was passed over."""
        failures = []
        for assay in self.in_use.keys() - self._given.keys():
            stamp = tuple(map(_stamp, slots(self._state, assay)))  # the fallback may be the one in use
            if self._stamps.get(assay) != stamp:
                failures += self._load(assay)
                self._stamps[assay] = stamp
        return failures

    def _load(self, assay: Assay) -> list[ModelFailed]:
        installed = [path for path in slots(self._state, assay) if path.exists()]
        model, failures = None, []
        for path in installed:
            try:
                model = self._load_installed(path, assay)
                break
            except BundleError as error:
                log.warning("%s: %s", path, error)
                failures.append(ModelFailed(assay=assay, code=error.code, message=f"{path.name}: {error}"))
        if not installed and assay in self._defaults:
            model = load_named(self._defaults[assay])
        self.in_use[assay] = model
        self.problems[assay] = [failure.message for failure in failures]
        return [replace(failure, using=self.ids()[assay]) for failure in failures]

    def _load_installed(self, path: Path, assay: Assay) -> Model:
        found = self_test(path)
        if found.simulated and not self._config.emulate:
            raise BundleError(SIMULATED_ON_REAL, "simulated")
        # Checking again here also pays for the late imports before the first subject does.
        model = load_checked(path)
        if (model.bundle.id, model.bundle.assay) != (found.model, assay):
            raise BundleError(f"it is not the {assay} model that was checked", "wrong_kind")
        check_settings(model.bundle, self._config)
        return model


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns
