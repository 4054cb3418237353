"""The loop's connection to the store, whose failure must not take the display and the buttons with it."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from device.errors import DeviceError
from device.state_folder import StateFolder
from device.store import Store
from device.store.database import StoreDamaged
from device.store.verify import verify_store

T = TypeVar("T")
log = logging.getLogger(__name__)


class GuardedStore:
    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self.store: Store | None = None
        self.damage: str | None = None  # while there is any, no test runs

    def open(self) -> None:
        self.damage = None
        try:
            self.store = Store(self._state)
            problems = verify_store(self._state, samples=False)
        except StoreDamaged as error:
            problems = [error.problem]
        if problems:
            self.give_up(problems[0])

    def use(self, action: Callable[[Store], T]) -> T | None:
        """None if the store fails."""
        try:
            return action(self.store) if self.store else None
        except StoreDamaged as error:
            self.give_up(error.problem)
        except DeviceError as error:
            log.warning("%s", error.message)
        return None

    def log(self, kind: str, **details: Any) -> None:
        self.use(lambda store: store.log(kind, details))

    def give_up(self, damage: str) -> None:
        log.warning("no test can run: %s", damage)
        self.damage = damage
        self.close()

    def close(self) -> None:
        if self.store:
            self.store.close()
        self.store = None
