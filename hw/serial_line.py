"""A serial port on which every wait has a deadline and every failure has a code."""

import errno
import select
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import serial

from hw.faults import Fault
from hw.trace import note

T = TypeVar("T")
MAX_REPLY_BYTES = 1 << 17
_WRITE_TIMEOUT_S = 2.0


class Line:
    """`missing` and `silent` are the fault codes for a port that is gone and for a late reply."""

    def __init__(self, port: str, baud: int, *, missing: str, silent: str, exclusive: bool = True) -> None:
        self._name, self._missing, self._silent = port, missing, silent
        with self._translated():
            self._port = serial.Serial(
                port, baud, timeout=0, write_timeout=_WRITE_TIMEOUT_S, exclusive=exclusive or None
            )

    @property
    def baud(self) -> int:
        return self._port.baudrate

    def set_baud(self, baud: int) -> None:
        with self._translated():
            self._port.baudrate = baud

    def transfer_s(self, size: int) -> float:
        return size * 10 / self.baud  # a start bit, eight data bits and a stop bit

    def exchange(self, request: bytes, parse: Callable[[bytes], T | None], timeout_s: float) -> T:
        """Sends `request`, then reads until `parse` finds the reply. Dripping bytes buy no more time."""
        deadline = time.monotonic() + timeout_s
        received = b""
        with self._translated():
            self._port.reset_input_buffer()
            self._port.write(request)
            while len(received) <= MAX_REPLY_BYTES:
                left_s = deadline - time.monotonic()
                if select.select([self._port], [], [], max(left_s, 0))[0]:
                    received += self._port.read(MAX_REPLY_BYTES)
                    if (reply := parse(received)) is not None:
                        note(self._name, request, received)
                        return reply
                if left_s <= 0:
                    break
        note(self._name, request, received)
        raise Fault(self._silent, f"no full reply in {timeout_s:.1f} s ({len(received)} bytes came)")

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            number = getattr(error, "errno", None)
            if number in (errno.EAGAIN, errno.EBUSY):
                raise Fault("port_busy", f"another program has {self._name} open") from error
            reasons: dict[int | None, str] = {
                errno.ENOENT: "does not exist",
                errno.EACCES: "may not be opened",
            }
            raise Fault(self._missing, f"{self._name} {reasons.get(number, 'stopped working')}") from error
