"""Who has which referral open, so that two reviewers are not sent to the same one."""

import threading
import time

HOLD_S = 900


class Claims:
    """They are only hints, so they are kept in memory. A form's version is what protects a decision."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[str, tuple[str, float]] = {}  # reviewer: (record, until)

    def take_first(self, reviewer: str, records: list[str]) -> str | None:
        """The first that nobody else has open."""
        with self._lock:
            free = next((record for record in records if not self._others(reviewer, record)), None)
            if free:
                self._held[reviewer] = (free, time.monotonic() + HOLD_S)
            return free

    def open(self, reviewer: str, record: str) -> list[str]:
        """Returns who else has it open."""
        with self._lock:
            self._held[reviewer] = (record, time.monotonic() + HOLD_S)
            return self._others(reviewer, record)

    def _others(self, reviewer: str, record: str) -> list[str]:
        now = time.monotonic()
        return [
            name
            for name, (held, until) in self._held.items()
            if held == record and until > now and name != reviewer
        ]
