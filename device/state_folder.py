"""Where a device keeps everything. See docs/device.md."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from device.errors import DeviceError
from models.errors import InputError
from models.io.files import sync_folder

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.database = self.path / "store.db"
        self.chain_head = self.path / "store.head"
        self.samples = self.path / "samples"
        self.models = self.path / "models"
        self.fleet = self.path / "fleet"
        self.enrolment = self.fleet / "enrolment.json"
        self.socket = self.path / "control.sock"

    @property
    def is_enrolled(self) -> bool:
        return self.enrolment.exists()

    def create(self) -> None:
        """Call before writing. Raises InputError if that would leave files that the daemon's user cannot read."""
        self.path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        owner = self.path.stat().st_uid
        if owner not in (os.geteuid(), 0):
            raise InputError(f"{self.path} belongs to another user; run this with sudo -u '#{owner}'")
        # A folder that already holds other things keeps its mode; ours are private inside it.
        if owner == os.geteuid() and not any(self.path.iterdir()):
            self.path.chmod(PRIVATE_FOLDER)
        for folder in (self.samples, self.models):
            make_private_folder(folder)

    def free_mb(self) -> int:
        disk = os.statvfs(self.path)
        return disk.f_bavail * disk.f_frsize >> 20

    @contextmanager
    def lock(self, name: str = "daemon", *, wait: bool = False) -> Iterator[None]:
        """Held by one process at a time, and freed when it dies. Whoever holds "daemon" owns the instruments."""
        self.create()
        descriptor = os.open(self.path / f"{name}.lock", os.O_RDWR | os.O_CREAT, PRIVATE_FILE)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise DeviceError(f"another {name} is already running on {self.path}", "locked") from None
            yield
        finally:
            os.close(descriptor)


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        sync_folder(folder.parent)
