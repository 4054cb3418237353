"""The folder that the installer makes. Only root writes here, and the daemon's user may read all of it."""

import fcntl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Self

import msgspec

from models.io.files import sync_folder, write_atomically
from models.protocol.enrolment import Enrolment, Trust
from models.protocol.software import Software, SoftwareList
from models.records.details import UpdateRefused

HOME = Path(sys.prefix).parent  # /opt/breathprint, on an installed device


class UpdaterState(msgspec.Struct, kw_only=True):
    format: int = 1
    trust: Trust | None = None
    handled: int = 0  # the serial of the last signed repository that needs nothing more
    failed: str = ""  # the release that did not work here; see `attempt_key`
    failure: UpdateRefused | None = None  # the newest, which a sync reports
    unproven: tuple[str, str] | None = None  # the folder and key of a release that has yet to start for good


def attempt_key(software: Software) -> str:
    """A release that has failed is tried again only if it is published again."""
    return f"{software.release} {software.id}"


class Installation:
    def __init__(self, home: Path) -> None:
        self.home = home
        # Links to release folders. Each is a virtual environment that also keeps its wheels.
        self.current, self.previous, self.next = (home / name for name in ("current", "previous", "next"))
        self.unfinished = home / "unfinished"  # while it exists, systemd runs the privileged step
        self._state = home / "updater.json"

    @classmethod
    def find(cls) -> Self | None:
        """None if this program was not put in place by the installer."""
        return cls(HOME) if (HOME / "current/wheels").is_dir() else None

    def software(self, release: Path) -> Software:
        return Software.read(release.glob("wheels/*.whl"))

    def wheels_at_hand(self) -> dict[str, Path]:
        """By SHA-256."""
        return {
            wheel.sha256: release / "wheels" / wheel.name
            for release in (self.previous, self.current)
            for wheel in self.software(release).wheels
        }

    def is_behind(self, serial: int) -> bool:
        """Whether the privileged step has yet to be given the repository with this serial."""
        state = self.read_state()
        is_at_work = self.unfinished.exists() and state.trust and state.trust.serial == serial
        return state.handled != serial and not is_at_work

    def wanted(self, listed: SoftwareList, state: UpdaterState, device: str) -> Software | None:
        """What should replace the running software. It is older only if the running one was withdrawn."""
        running, wanted = self.software(self.current), listed.assigned_to(device)
        if running.id in listed.withdrawn:
            wanted = wanted or self.software(self.previous)
        elif wanted and wanted.version < running.version:
            return None
        if not (wanted and wanted.wheels) or wanted.id in (running.id, *listed.withdrawn):
            return None
        return None if attempt_key(wanted) == state.failed else wanted

    def read_state(self) -> UpdaterState:
        if not self._state.exists():
            return UpdaterState()
        return msgspec.json.decode(self._state.read_bytes(), type=UpdaterState)

    def write_state(self, state: UpdaterState) -> None:
        write_atomically(self._state, msgspec.json.encode(state), 0o644)
        self._state.chmod(0o644)  # whatever the umask of the person who ran `software trust`

    def trust(self, enrolment: Enrolment, *, may_go_back: bool) -> None:
        """From now on, software that this enrolment's fleet signs is installed."""
        new = Trust(**{field.name: getattr(enrolment, field.name) for field in fields(Trust)})
        with self.lock():
            state = self.read_state()
            if may_go_back or not (state.trust and state.trust.is_ahead_of(new)):
                self.write_state(UpdaterState(trust=new, unproven=state.unproven))

    def point(self, link: Path, release: Path) -> None:
        """A power cut leaves the link as it was, or as it is to be."""
        staged = self.home / "link.part"
        staged.unlink(missing_ok=True)
        staged.symlink_to(release.resolve().name)
        staged.replace(link)
        sync_folder(self.home)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The installer takes the same one."""
        path = self.home / "lock"
        path.touch(0o600)
        with path.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            yield
