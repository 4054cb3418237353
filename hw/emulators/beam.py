"""The emulated laser's light, and a log of it that outlives the process, as a real laser's state would."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

MAX_LOG_BYTES = 256 << 10
_FLAGS = os.O_RDWR | os.O_CREAT | os.O_APPEND


class Beam:
    def __init__(self, log: Path) -> None:
        self._path, self._log = log, os.open(log, _FLAGS, 0o600)
        self._writing = threading.Lock()
        self._changes = deque([(0.0, 0.0)], maxlen=16)  # (monotonic time, fraction of the set power)
        self.on_light: Callable[[], None] = lambda: None
        was_on = os.pread(self._log, 4, max(os.fstat(self._log).st_size - 4, 0)) == b" on\n"
        self.record("connect", float(was_on))

    @property
    def level(self) -> float:
        return self._changes[-1][1]

    def level_at(self, moment: float) -> float:
        return next((level for since, level in reversed(self._changes.copy()) if since <= moment), 0.0)

    def record(self, command: str, level: float) -> None:
        """Logs a command and the light after it."""
        line = f"{time.time():.3f} {command} {'on' if level else 'off'}\n".encode()
        with self._writing:
            if os.fstat(self._log).st_size + len(line) > MAX_LOG_BYTES:
                self._drop_older_half()
            os.write(self._log, line)
        if level != self.level:
            self._changes.append((time.monotonic(), level))
            if level:
                self.on_light()

    def close(self) -> None:
        os.close(self._log)

    def _drop_older_half(self) -> None:
        """By replacing the file, so that a kill never loses its last line."""
        newer = self._path.with_suffix(".new")
        newer.write_bytes(self._path.read_bytes()[-MAX_LOG_BYTES // 2 :].partition(b"\n")[2])
        newer.replace(self._path)
        self.close()
        self._log = os.open(self._path, _FLAGS)


class LaserEmulator(Protocol):
    """Made from a `Beam`, a `LaserSettings` and `Pins`."""

    port: str

    def set_fault(self, fault: str | None) -> None: ...

    def close(self) -> None: ...


def read_history(log: Path) -> list[tuple[str, bool]]:
    """Each command that the laser got, and whether it was on afterwards. "connect" marks a new process."""
    lines = (line.split() for line in log.read_text().splitlines())
    return [(" ".join(words[1:-1]), words[-1] == "on") for words in lines]
