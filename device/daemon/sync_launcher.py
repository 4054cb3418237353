"""Runs `breathprint sync` as a short-lived child, so that the network never loads into or blocks the daemon."""

import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from device.config import Config
from device.state_folder import StateFolder
from device.sync.membership import has_address
from models.protocol.stick import FOLDER_NAME

LOOK_S = 2.0
AFTER_A_TEST_S = 30
MAX_BACK_OFF_S = 6 * 3600
MAX_RUN_S = 3600  # what was acknowledged by then stays sent


class SyncLauncher:
    def __init__(self, state: StateFolder, config: Config) -> None:
        self._state, self._settings = state, config.sync
        self._child: subprocess.Popen[bytes] | None = None
        self._stick: Path | None = None  # of the running child
        self._sticks_done: set[Path] = set()
        self._asked = False
        self._failures = 0
        self._started = 0.0
        self._poll_due = self.due = time.monotonic()

    @property
    def running(self) -> bool:
        return self._child is not None

    def ask(self) -> None:
        """The operator wants a sync now."""
        self._asked, self.due = True, 0.0
        self._sticks_done.clear()

    def has_news(self) -> None:
        if not self._failures:
            self._poll_due = min(self._poll_due, time.monotonic() + AFTER_A_TEST_S)

    def look(self, *, may_start: bool) -> str | None:
        """Returns "synced" or "sync_failed" when a sync that someone is waiting for has ended."""
        now = time.monotonic()
        if now < self.due:
            return None
        self.due = now + LOOK_S
        if self._child:
            return self._reap(self._child, now)
        if may_start and self._state.is_enrolled:
            sticks = self._find_sticks()
            self._sticks_done &= sticks
            self._stick = min(sticks - self._sticks_done, default=None)
            if self._stick or self._asked or (now >= self._poll_due and has_address(self._state)):
                self._start(now)
        return None

    def stop(self) -> None:
        if self._child:
            self._child.kill()  # sync and activation are safe to kill at any point
            self._child.wait()

    def _start(self, now: float) -> None:
        command = [sys.executable, "-P", "-m", "device", "sync", "--state", str(self._state.path)]
        self._started = now
        with suppress(OSError):  # out of memory, say; the next look tries again
            self._child = subprocess.Popen(
                [*command, str(self._stick)] if self._stick else command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
            )

    def _reap(self, child: subprocess.Popen[bytes], now: float) -> str | None:
        if child.poll() is None:
            if now - self._started > MAX_RUN_S:
                child.kill()
            return None
        awaited, self._child, self._asked = self._asked or self._stick, None, False
        if self._stick:
            self._sticks_done.add(self._stick)
        else:
            self._failures = min(self._failures + 1, 16) if child.returncode else 0
        wait_s = self._settings.poll_minutes * 60
        backed_off_s = max(wait_s, min(wait_s * 2 ** max(self._failures - 1, 0), MAX_BACK_OFF_S))
        # The jitter keeps devices that came back from one power cut from calling together.
        self._poll_due = now + backed_off_s * random.uniform(0.9, 1.1)
        return ("sync_failed" if child.returncode else "synced") if awaited else None

    def _find_sticks(self) -> set[Path]:
        sticks: set[Path] = set()
        for folder in self._settings.stick_folders:
            with suppress(OSError):  # pulled out while we look
                places = (folder, *folder.iterdir())
                sticks.update(path for path in places if (path / FOLDER_NAME).is_dir())
                sticks.update(path for path in places[1:] if path.is_mount())  # a blank one
        return sticks
