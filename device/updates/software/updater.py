"""The privileged half of an update. It checks the signatures itself, against keys that only root can change.

A release is tried on a copy of the store, and takes over with the switch of one link. So a failure or a power cut
before that leaves the old release and its data as they were.
"""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from device.clock import Clock, LastKnown
from device.state_folder import StateFolder
from device.updates.notices import clear_notice, post_notice
from device.updates.signed import Stale, open_repository
from device.updates.software.build import build_release, open_staged
from device.updates.software.installation import Installation, attempt_key
from device.updates.software.services import Services
from device.updates.software.staging import Staging, read_list
from models.errors import InputError
from models.io.files import write_atomically
from models.protocol.enrolment import Trust
from models.protocol.software import Software
from models.records.details import UpdateRefused

_PIECE_BYTES = 1 << 16


class Updater:
    def __init__(self, installation: Installation, state: StateFolder, services: Services) -> None:
        self._installation, self._staging, self._services = installation, Staging(state), services

    def run(self) -> UpdateRefused | None:
        """Installs what is staged, or finishes what a power cut stopped. Returns why not, if it was refused."""
        installation = self._installation
        with installation.lock():
            self._state = installation.read_state()
            before, is_resumed = self._state.failure, installation.unfinished.exists()
            write_atomically(installation.unfinished, b"")
            try:
                self._staging.ready.unlink(missing_ok=True)
                self._remove_unused()
                self._prove()
                if is_resumed:  # it may have been killed while it had the daemon stopped
                    self._services.start()
                self._update()
            except InputError as error:
                self._fail(error.code, f"the software update was refused: {error}")
            except OSError as error:
                self._fail("not_saved", f"the software update could not be saved ({error.strerror})")
            finally:
                self._remove_unused()
                installation.unfinished.unlink()
        return None if self._state.failure is before else self._state.failure

    def _update(self) -> None:
        if wanted := self._check():
            release = build_release(self._installation, wanted, self._staging)
            # While a long test ends, a sync may bring a withdrawal. The step then starts again.
            if not self._services.stop_between_tests(give_up=self._staging.ready.exists):
                return
            try:
                self._switch_if_sound(wanted, release)
            finally:
                self._services.start()
        self._state.handled = self._trust.serial
        self._save()

    def _check(self) -> Software | None:
        """Moves the release counter on. Raises InputError."""
        clock = Clock(LastKnown).now()  # as for a stick, a clock that nothing vouches for has no say
        now = clock.utc if clock.trusted else datetime.fromtimestamp(0, UTC)
        try:
            with open_repository(self._trust, self._read_staged, now, self._remember) as repository:
                self._remember(replace(repository.trust, serial=repository.serial))
                return self._installation.wanted(read_list(repository), self._state, repository.trust.device)
        except Stale:
            raise InputError("it is older than what this device has seen", "older") from None

    def _switch_if_sound(self, software: Software, release: Path) -> None:
        installation, key = self._installation, attempt_key(software)
        if reason := self._try(release):
            self._roll_back(key, software, reason)
            return
        self._state.unproven = (release.name, key)
        self._save()
        clear_notice("update_failed")
        installation.point(installation.previous, installation.current)
        installation.point(installation.current, release)
        self._prove()

    def _prove(self) -> None:
        """The first start on the real store. If it fails, the release before returns, if it can open that store."""
        installation = self._installation
        if not self._state.unproven:
            return
        folder, key = self._state.unproven
        if installation.current.resolve().name == folder and not self._services.start():
            self._services.stop()
            software = installation.software(installation.current)
            if self._try(installation.previous) is None:
                installation.point(installation.current, installation.previous)
            self._roll_back(key, software, "it passed its trial, but then did not start")
            self._services.start()
        self._state.unproven = None
        self._save()

    def _try(self, release: Path) -> str | None:
        self._installation.point(self._installation.next, release)
        return self._services.try_next()

    def _roll_back(self, key: str, software: Software, reason: str) -> None:
        running = self._installation.software(self._installation.current).version
        self._state.failed = key
        self._fail(
            "rolled_back", f"software {software.version} failed, and the device runs {running}: {reason}"
        )
        post_notice("update_failed", f"Software {software.version} failed: {reason}")

    def _fail(self, code: str, message: str) -> None:
        serial = self._state.trust.serial if self._state.trust else 0
        self._state.failure = UpdateRefused(code=code, message=message, serial=serial)
        if code == "not_installable":  # the same wheels would fail again at each sync
            self._state.handled = serial
        self._save()

    def _read_staged(self, name: str, offset: int) -> Iterator[bytes]:
        with open_staged(self._staging.folder / name) as stream:
            stream.seek(offset)
            while piece := stream.read(_PIECE_BYTES):
                yield piece

    def _remove_unused(self) -> None:
        installation = self._installation
        installation.next.unlink(missing_ok=True)
        used = {installation.current.resolve(), installation.previous.resolve()}
        for release in installation.home.glob("release.*"):
            if release.resolve() not in used:
                shutil.rmtree(release)

    @property
    def _trust(self) -> Trust:
        if not self._state.trust:
            raise InputError("this device trusts no fleet's software", "not_trusted")
        return self._state.trust

    def _remember(self, trust: Trust) -> None:
        self._state.trust = trust
        self._save()

    def _save(self) -> None:
        self._installation.write_state(self._state)
