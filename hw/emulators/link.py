"""An emulated instrument's end of its cable."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections import deque

_DRIP_S = 0.05


class Link(ABC):
    """Runs a thread, on which the instrument answers. Hold `lock` to change the instrument from outside."""

    port: str

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_plugged_in = True
        self._outgoing: deque[tuple[float, bytes | None]] = deque()  # when due; None pulls the plug
        self._stopped, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._thread.start()

    @abstractmethod
    def _run(self) -> None:
        """Serves the host until `_stopped` can be read."""

    @abstractmethod
    def occupy(self, is_occupied: bool) -> None:
        """Holds the instrument as another program would."""

    def send(self, data: bytes, at: float = 0.0) -> None:
        """Sends after all that is queued, and not before the monotonic time `at`."""
        self._outgoing.append((at, data))

    def send_spoilt(self, data: bytes, fault: str | None, at: float = 0.0) -> None:
        """Sends as a cable with this fault would."""
        half = len(data) // 2
        if fault == "drip":
            start = max(at, time.monotonic())
            self._outgoing.extend((start + n * _DRIP_S, data[n : n + 1]) for n in range(len(data)))
        elif fault == "unplug":
            self._outgoing.extend([(at, data[:half]), (at, None)])
        elif fault == "garbled":
            self.send(self._garble(data), at)
        elif fault != "silent":
            self.send(data, at)

    def drop_unsent(self) -> None:
        self._outgoing.clear()

    def close(self) -> None:
        os.close(self._stop)
        self._thread.join()
        os.close(self._stopped)

    def _garble(self, data: bytes) -> bytes:
        half = len(data) // 2
        return data[:half] + bytes([data[half] ^ 0x40]) + data[half + 1 :]
