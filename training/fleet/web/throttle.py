"""Slowing down the guessing of passwords."""

import threading
import time
from collections.abc import Callable

WINDOW_S = 900
# Failures allowed in a window. A name allows more than a name at one address, so that one stranger cannot lock a
# reviewer out.
_LIMITS = {"pair": 5, "address": 20, "name": 50}


class Throttle:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._failures: list[tuple[float, str, str]] = []

    def admit(self, address: str, name: str) -> bool:
        """Counts the attempt as a failure at once, so that guesses sent together are all counted."""
        with self._lock:
            now = self._clock()
            recent = self._failures = [item for item in self._failures if item[0] > now - WINDOW_S]
            counts = {
                "pair": sum(item[1:] == (address, name) for item in recent),
                "address": sum(item[1] == address for item in recent),
                "name": sum(item[2] == name for item in recent),
            }
            admitted = all(counts[scope] < limit for scope, limit in _LIMITS.items())
            if admitted:
                recent.append((now, address, name))
            return admitted

    def forgive(self, address: str, name: str) -> None:
        with self._lock:
            self._failures = [item for item in self._failures if item[1:] != (address, name)]
