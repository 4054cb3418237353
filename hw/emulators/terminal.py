"""The instrument's end of a serial line, on a pseudo-terminal."""

import fcntl
import os
import select
import termios
import threading
import time
import tty
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress

_DRIP_S = 0.05


class Terminal(ABC):
    """A thread that sleeps until bytes come or are due. Hold `lock` to change its state from outside."""

    def __init__(self, baud: int) -> None:
        self.baud = baud
        self.lock = threading.RLock()
        self._outgoing: deque[tuple[float, bytes | None]] = deque()  # when due; None pulls the plug
        self._plug_in()
        self._stopped, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._thread.start()

    @abstractmethod
    def receive(self, data: bytes) -> None: ...

    def send(self, data: bytes, at: float = 0.0) -> None:
        """Sends after all that is queued, and not before the monotonic time `at`."""
        self._outgoing.append((at, data))

    def send_spoilt(self, data: bytes, fault: str | None, at: float = 0.0) -> None:
        """Sends as a line with this fault would."""
        half = len(data) // 2
        if fault == "drip":
            start = max(at, time.monotonic())
            self._outgoing.extend((start + n * _DRIP_S, data[n : n + 1]) for n in range(len(data)))
        elif fault == "unplug":
            self._outgoing.extend([(at, data[:half]), (at, None)])
        elif fault == "garbled":
            self.send(data[:half] + bytes([data[half] ^ 0x40]) + data[half + 1 :], at)
        elif fault != "silent":
            self.send(data, at)

    def drop_unsent(self) -> None:
        self._outgoing.clear()

    def occupy(self, is_occupied: bool) -> None:
        """Holds the port as another program would."""
        fcntl.flock(self._host_end, fcntl.LOCK_EX if is_occupied else fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._stop)
        self._thread.join()
        for descriptor in (self._stopped, self._our_end, self._host_end):
            os.close(descriptor)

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
                        self.receive(data)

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
