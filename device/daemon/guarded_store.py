"""The loop's connection to the store, whose failure must not take the display and the buttons with it."""

import logging
from collections.abc import Callable
from typing import TypeVar

from device.errors import DeviceError
from device.state_folder import StateFolder
from device.store import Store
from device.store.database import StoreDamaged
from device.store.verify import verify_store
from models.records.message import Message

T = TypeVar("T")
log = logging.getLogger(__name__)


class GuardedStore:
    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._store: Store | None = None
        self.damage: str | None = None  # while there is any, no test runs
        self.failure: str | None = None  # why the last use failed, such as a full disk; the next one may not

    def use(self, action: Callable[[Store], T]) -> T | None:
        """None if the store fails. The first use opens and checks it."""
        try:
            if not (self._store or self.damage):
                self._open()
            self.failure = None
            return action(self._store) if self._store else None
        except StoreDamaged as error:
            self.give_up(error.problem)
        except DeviceError as error:
            log.warning("%s", error.message)
            self.failure = error.message
        return None

    def append(self, details: Message) -> None:
        self.use(lambda store: store.append(details))

    def give_up(self, damage: str) -> None:
        log.warning("no test can run: %s", damage)
        self.damage = damage
        self.close()

    def close(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    def _open(self) -> None:
        store = Store(self._state)
        if problems := verify_store(self._state, samples=False):
            store.close()
            self.give_up(problems[0])
        else:
            self._store = store
