"""Bringing the device's models and software into line with what the fleet has signed, from a server or a stick."""

import hashlib
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from nacl.secret import Aead

from device.store import Store
from device.updates.activation import activate, self_test, slots, tell_daemon
from device.updates.notes import Notes
from device.updates.software.installation import Installation
from models.assays.table import ASSAYS
from models.errors import BundleError, InputError
from models.io.files import sync_folder
from models.protocol.assignment import TARGET, AssignedModel, Assignment, open_assignment
from models.protocol.enrolment import Enrolment, write_enrolment
from models.records.details import ModelActivated, ModelRemoved, UpdateRefused

if TYPE_CHECKING:
    from device.updates.signed import ReadFile, SignedRepository

MAX_FILE_BYTES = 129 << 20  # the largest bundle, sealed


@dataclass
class UpdateSummary:
    activated: dict[str, str] = field(default_factory=dict)  # assay: model
    removed: list[str] = field(default_factory=list)  # assays whose model was withdrawn and not replaced
    waiting: list[str] = field(default_factory=list)  # assays whose new model needs newer software
    software: str | None = None  # the version that is ready to be installed
    stale: bool = False  # what was offered is older than what the device has seen
    problems: list[str] = field(default_factory=list)


class Updates:
    def __init__(self, store: Store, notes: Notes) -> None:
        self._store, self._state, self._notes = store, store.state, notes
        self._summary = UpdateSummary()
        self._installation = Installation.find()

    def log_failed_software(self) -> None:
        """The privileged step never opens the store, so this is how the fleet hears from it."""
        if self._installation and (failure := self._installation.read_state().failure):
            self._log_once(failure)

    def are_due(self, serial: int) -> bool:
        """Whether a repository with this serial could change anything."""
        notes = self._notes
        return (
            serial != notes.serial
            or notes.retiring
            or bool(self._installation and self._installation.is_behind(serial))
            or any(self._lacks(*item) for item in notes.wanted.items())
        )

    def take(self, enrolment: Enrolment, read_file: "ReadFile", now: datetime) -> UpdateSummary:
        """Whatever is refused or cut short leaves the old model working, and is logged for the fleet."""
        from device.updates.signed import Stale, open_repository
        from device.updates.software.staging import stage

        self._summary = UpdateSummary()
        try:
            with open_repository(enrolment, read_file, now, self._remember) as repository:
                assignment = self._accept(repository)
                try:
                    for assay, assigned in assignment.models.items():
                        self._install(repository, assay, assigned)
                finally:
                    self._retire(assignment.retired)
                    self._notes.retiring = False
                if self._installation and self._installation.is_behind(repository.serial):
                    staged = stage(self._state, self._installation, repository, read_file)
                    self._summary.software = str(staged.version) if staged else None
        except Stale:
            self._summary.stale = True
        except InputError as error:
            self._refuse(error)
        except OSError as error:  # a full disk, say, which must not keep the results from leaving
            self._summary.problems.append(f"the update could not be saved ({error.strerror})")
        return self._summary

    def _accept(self, repository: "SignedRepository[Enrolment]") -> Assignment:
        """Moves the release counter first, so that an older stick is refused even if the rest never happens."""
        known, notes = repository.trust, self._notes
        assignment = open_assignment(repository.read(TARGET), known)
        accepted = replace(
            known,
            serial=repository.serial,
            fleet_key=assignment.fleet_key,
            fleet_key_number=assignment.fleet_key_number,
            url=assignment.url,
        )
        if accepted != known:
            self._remember(accepted)
        if accepted.url != known.url:
            notes.url = ""
        if repository.serial != notes.serial:
            notes.refused = {}
        notes.retiring = True
        notes.serial, notes.expires = repository.serial, repository.expires.timestamp()
        notes.wanted = {assay: assigned.sha256 for assay, assigned in assignment.models.items()}
        return assignment

    def _install(
        self, repository: "SignedRepository[Enrolment]", assay: str, assigned: AssignedModel
    ) -> None:
        if self._was_refused(assigned.sha256):
            return
        last = self._store.newest(ModelActivated, assay=assay)
        try:
            if self._lacks(assay, assigned.sha256):
                data = Aead(bytes.fromhex(assigned.key)).decrypt(repository.read(assigned.target))
            elif last and last.details.model == assigned.model:
                return
            else:  # the power failed after the switch, and before the trail recorded it
                data = slots(self._state, assay)[0].read_bytes()
            self._summary.activated[assay] = activate(self._state, data, source="fleet", assay=assay).model
        except BundleError as error:  # which `activate` has logged
            self._notes.refused[assigned.sha256] = _running_software()
            if error.code == "newer_format":
                self._summary.waiting.append(assay)
            else:
                self._summary.problems.append(f"the new {assay} model was refused: {error}")
        except InputError as error:
            self._refuse(error)

    def _lacks(self, assay: str, sha256: str) -> bool:
        return not self._was_refused(sha256) and _digest(slots(self._state, assay)[0]) != sha256

    def _was_refused(self, sha256: str) -> bool:
        """A refused model is tried again after an upgrade, or when the fleet next signs anything."""
        return self._notes.refused.get(sha256) == _running_software()

    def _retire(self, retired: list[str]) -> None:
        if not retired:
            return
        with self._state.lock("activation", wait=True):
            for assay in ASSAYS:
                active, previous = slots(self._state, assay)
                if _digest(previous) in retired:
                    previous.unlink()
                if _digest(active) in retired:
                    using = None
                    with suppress(BundleError):
                        using = self_test(previous).model if previous.exists() else None
                    if using:
                        previous.replace(active)
                    else:
                        active.unlink()
                    self._store.append(ModelRemoved(assay=assay, using=using))
                    self._summary.removed.append(assay)
            sync_folder(self._state.models)
        if self._summary.removed:
            tell_daemon(self._state)

    def _remember(self, enrolment: Enrolment) -> None:
        write_enrolment(self._state.enrolment, enrolment)

    def _refuse(self, error: InputError) -> None:
        self._log_once(UpdateRefused(code=error.code, message=str(error), serial=self._notes.serial))
        self._summary.problems.append(f"the update was refused: {error}")

    def _log_once(self, refusal: UpdateRefused) -> None:
        """However often the device polls."""
        if not self._store.newest(UpdateRefused, **refusal.to_json()):
            self._store.append(refusal)


@cache
def software_version() -> str:
    from importlib.metadata import version

    return version("breathprint")


def _running_software() -> str:
    """Each release has a folder of its own, even if its version is not new."""
    return f"{software_version()} {Path(sys.prefix).resolve().name}"


def _digest(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return None
