"""Runs sensor calls in a child process, since a call that hangs in C can be ended only by killing it."""

import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from hw.faults import Fault
from hw.messages import receive, send
from hw.sensors import Sensors

T = TypeVar("T")
_START_S = 60.0  # importing numpy from a cold SD card
_WAKE_S = 0.05


class SensorProcess:
    """For one thread at a time. The child starts at once, so that it is ready by the first test."""

    _is_ready: bool
    _owes_reply: bool

    def __init__(self, setup: Sequence[Callable[[], object]] = ()) -> None:
        """Each new child calls everything in `setup` first."""
        self._setup = setup
        self._start()

    def call(
        self, method: Callable[[Sensors], T], timeout_s: float, late: str, waiting: Callable[[], None]
    ) -> T:
        """Runs a method of `Sensors` in the child. Raises Fault, with the code `late` after `timeout_s`.

        `waiting` is called several times a second and may raise. After a failure, `restart` frees what was open.
        """
        try:
            if self._process.poll() is not None or self._owes_reply:
                self.restart()
            if not self._is_ready:
                self._receive(_START_S, "sensor_crashed", waiting)
                self._is_ready = True
            self._owes_reply = True
            send(self._link, method)
            reply: T | Fault = self._receive(timeout_s, late, waiting)
            self._owes_reply = False
        except (EOFError, OSError) as error:
            raise Fault("sensor_crashed", "the sensor process ended") from error
        if isinstance(reply, Fault):
            raise reply
        return reply

    def restart(self) -> None:
        """Frees whatever port or camera the child held, and forgets whatever state it was in."""
        self.close()
        self._start()

    def close(self) -> None:
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # stuck in a kernel driver: it must not hold up the daemon
            self._process.communicate(timeout=5)
        self._link.close()

    def _start(self) -> None:
        self._link, theirs = socket.socketpair()
        with theirs:
            send(self._link, self._setup)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "hw.sensor_child", str(theirs.fileno())],
                stdin=subprocess.PIPE,  # never written: the child dies when it closes
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the parent's to handle
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        self._is_ready = self._owes_reply = False

    def _receive(self, timeout_s: float, late: str, waiting: Callable[[], None]) -> Any:
        deadline = time.monotonic() + timeout_s
        while not select.select([self._link], [], [], _WAKE_S)[0]:
            if time.monotonic() > deadline:
                raise Fault(late, f"no answer in {timeout_s:.1f} s")
            waiting()
        return receive(self._link)
