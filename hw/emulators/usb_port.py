"""The instrument's end of a USB cable. `usb_backend.py` is the host's end, in any process."""

import errno
import os
import secrets
import select
import socket
import struct
import time
from collections.abc import Callable
from enum import IntEnum

from hw.emulators.link import Link

REQUEST = struct.Struct("<BBBHHI")  # operation, request type, request, value, index, length; then any data
IDENTITY = struct.Struct("<HH")  # vendor, product
MAX_MESSAGE_BYTES = 1 << 16
# Answers a control transfer, given its request, value and index. None stalls it.
Control = Callable[[int, int, int], bytes | None]


class Operation(IntEnum):
    IDENTIFY = 0
    CLAIM = 1
    RELEASE = 2
    RESET = 3
    CONTROL = 4
    WRITE = 5
    READ = 6


class UsbPort(Link):
    """As in Linux, one handle at a time may claim the interface, and a vendor's control transfer needs no claim.

    Each reply is an error number in one byte, then any data.
    """

    def __init__(
        self,
        vendor: int,
        product: int,
        receive: Callable[[bytes], None] = lambda data: None,
        control: Control = lambda request, value, index: None,
    ) -> None:
        self._identity, self._receive, self._control = IDENTITY.pack(vendor, product), receive, control
        self.port = f"breathprint-emulated-usb-{secrets.token_hex(16)}"
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(
            f"\0{self.port}"
        )  # an abstract name, which a killed process does not leave behind
        self._listener.listen()
        self._handles: list[socket.socket] = []
        self._owner: socket.socket | None = None
        super().__init__()

    def occupy(self, is_occupied: bool) -> None:
        self._owner = self._listener if is_occupied else None

    def close(self) -> None:
        super().close()
        for each in (self._listener, *self._handles):
            each.close()

    def _garble(self, data: bytes) -> bytes:
        """USB resends a damaged packet, so what a host can see is a transfer that ends early."""
        return data[: len(data) // 2]

    def _run(self) -> None:
        while True:
            watched: list[socket.socket | int] = [self._stopped, self._listener, *self._handles]
            readable = select.select(watched, [], [])[0]
            if self._stopped in readable:
                return
            for handle in [each for each in self._handles if each in readable]:
                with self.lock:
                    self._serve(handle)
            if self._listener in readable:
                self._handles.append(self._listener.accept()[0])

    def _serve(self, handle: socket.socket) -> None:
        try:
            message = handle.recv(MAX_MESSAGE_BYTES)
            handle.send(self._reply(handle, message))
        except (OSError, struct.error):  # closed, or its process was killed
            self._handles.remove(handle)
            handle.close()
            if self._owner is handle:
                self._owner = None

    def _reply(self, handle: socket.socket, message: bytes) -> bytes:
        operation, _, request, value, index, length = REQUEST.unpack_from(message)
        data: bytes | None = b""
        try:
            if not self.is_plugged_in:
                raise _error(errno.ENODEV)
            match operation:
                case Operation.IDENTIFY:
                    data = self._identity
                case Operation.CLAIM if self._owner not in (None, handle):
                    raise _error(errno.EBUSY)
                case Operation.CLAIM:
                    self._owner = handle
                case Operation.RELEASE if self._owner is handle:
                    self._owner = None
                case Operation.RESET:
                    self.drop_unsent()
                case Operation.CONTROL:
                    data = self._control(request, value, index)
                case Operation.WRITE:
                    self._receive(message[REQUEST.size :])
                case Operation.READ:
                    data = self._take(length)
            if data is None:
                raise _error(errno.EPIPE)
        except OSError as error:
            return bytes([error.errno or errno.EIO])
        return b"\0" + data

    def _take(self, length: int) -> bytes:
        """A transfer ends when it is full, or when the instrument has no more to send."""
        due, now = [], time.monotonic()
        for at, part in self._outgoing:
            if at > now:
                break
            if part is None:
                self.is_plugged_in = False
                self.drop_unsent()
                raise _error(errno.ENODEV)
            due.append(part)
        data = b"".join(due)
        if not data or (len(data) < length and len(due) < len(self._outgoing)):
            raise _error(errno.EAGAIN)
        for _ in due:
            self._outgoing.popleft()
        if len(data) > length:
            self._outgoing.appendleft((0.0, data[length:]))
        return data[:length]


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
