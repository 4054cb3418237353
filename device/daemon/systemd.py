"""Talking to systemd: its notify protocol, and asking it to switch the board off."""

import logging
import os
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

POWER_OFF_TIMEOUT_S = 10

log = logging.getLogger(__name__)


class Supervisor:
    """Does nothing unless systemd started this process."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no child speaks for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._period_s = int(os.environ.pop("WATCHDOG_USEC", "0")) / 3e6
        self.due = time.monotonic() if self._period_s else float("inf")

    def notify(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
                connection.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def keep_alive(self) -> None:
        """Called by the main loop alone: if that hangs, systemd restarts the daemon and turns the laser off."""
        if time.monotonic() >= self.due:
            self.notify("WATCHDOG=1")
            self.due = time.monotonic() + self._period_s


def power_off(command: Sequence[str]) -> bool:
    try:
        subprocess.run(
            command or ["false"], stdin=subprocess.DEVNULL, timeout=POWER_OFF_TIMEOUT_S, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        log.warning("cannot switch off: %s", error)
        return False
    return True
