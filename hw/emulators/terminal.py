"""The instrument's end of a serial line, on a pseudo-terminal."""

import fcntl
import os
import select
import termios
import time
import tty
from collections.abc import Callable
from contextlib import suppress

from hw.emulators.link import Link


class Terminal(Link):
    """Its thread sleeps until bytes come or are due."""

    def __init__(self, baud: int, receive: Callable[[bytes], None]) -> None:
        self.baud, self._receive = baud, receive
        self._plug_in()
        super().__init__()

    def occupy(self, is_occupied: bool) -> None:
        fcntl.flock(self._host_end, fcntl.LOCK_EX if is_occupied else fcntl.LOCK_UN)

    def close(self) -> None:
        super().close()
        os.close(self._our_end)
        os.close(self._host_end)

    def _plug_in(self) -> None:
        # The host's end is kept open too, or ours would report an error whenever no driver is connected.
        self._our_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        os.set_blocking(self._our_end, False)
        self.port = os.ttyname(self._host_end)

    def _replug(self) -> None:
        old_ends = (self._our_end, self._host_end)
        self._plug_in()  # first, so that it gets another name
        for descriptor in old_ends:
            os.close(descriptor)

    def _run(self) -> None:
        while True:
            with self.lock:
                wait_s = self._flush()
            is_full = wait_s == 0
            watched = [self._our_end, self._stopped]
            readable = select.select(watched, watched[:is_full], [], None if is_full else wait_s)[0]
            if self._stopped in readable:
                return
            if readable:
                with self.lock, suppress(BlockingIOError):
                    data = os.read(self._our_end, 4096)
                    # At another speed, a real instrument hears only noise.
                    if termios.tcgetattr(self._host_end)[tty.OSPEED] == getattr(termios, f"B{self.baud}"):
                        self._receive(data)

    def _flush(self) -> float | None:
        """Sends what is due. Returns the wait until more is: 0 if the line is full, None if nothing is left."""
        while self._outgoing:
            at, data = self._outgoing[0]
            if (wait_s := at - time.monotonic()) > 0:
                return wait_s
            if data is None:
                self._replug()
            else:
                try:
                    sent = os.write(self._our_end, data)
                except BlockingIOError:
                    sent = 0
                if sent < len(data):
                    self._outgoing[0] = (at, data[sent:])
                    return 0
            self._outgoing.popleft()
        return None
