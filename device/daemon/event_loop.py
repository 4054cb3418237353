"""Runs the daemon's actions one at a time, on one thread, whichever thread they come from."""

import queue
import time
from collections.abc import Callable
from contextlib import suppress

Action = Callable[[], None]


class EventLoop:
    def __init__(self) -> None:
        self._inbox: queue.SimpleQueue[Action] = queue.SimpleQueue()
        self._timers: dict[Action, float] = {}

    @property
    def is_idle(self) -> bool:
        return self._inbox.empty()

    def post(self, action: Action) -> None:
        """Safe on any thread, and in a signal handler."""
        self._inbox.put(action)

    def set_timer(self, action: Action, delay_s: float | None) -> None:
        """Replaces the action's earlier timer. None only removes it."""
        self._timers.pop(action, None)
        if delay_s is not None:
            self._timers[action] = time.monotonic() + delay_s

    def turn(self, until: float) -> None:
        """Runs the next posted action, if one comes by that monotonic time, and then the timers that are due."""
        due = min([until, *self._timers.values()])
        with suppress(queue.Empty):
            self._inbox.get(timeout=max(0.0, due - time.monotonic()))()
        while action := next((each for each, at in self._timers.items() if at <= time.monotonic()), None):
            del self._timers[action]
            action()
