"""The one thread that uses the sensors and changes the models, so that neither can hold up the buttons."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from device.codes import describe
from device.daemon.event_loop import EventLoop
from device.errors import DeviceError
from hw.faults import Fault
from models.errors import InputError

T = TypeVar("T")
Refusal = InputError | DeviceError
log = logging.getLogger(__name__)


class Worker:
    def __init__(self, loop: EventLoop) -> None:
        self._loop = loop
        self._thread = ThreadPoolExecutor(1, "worker")
        self.cancel = threading.Event()

    def submit(self, work: Callable[[], T], then: Callable[[T | Refusal], None]) -> None:
        """`then` runs on the loop, with what the work gave or why it gave nothing."""

        def run() -> None:
            result: T | Refusal
            try:
                result = work()
            except Exception as error:
                result = _as_refusal(error)
            self._loop.post(lambda: then(result))

        self._thread.submit(run)

    def close(self) -> None:
        self._thread.shutdown()


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, Fault):
        return DeviceError(str(error), error.code)
    if isinstance(error, OSError):
        return DeviceError(describe("store_failed", f"{error.filename}: {error.strerror}"), "store_failed")
    log.error("a job failed", exc_info=error)
    return DeviceError(describe("internal_error", type(error).__name__), "internal_error")
