"""Stands where libusb would, beneath pyusb and the makers' packages. Its one device is a `UsbPort`."""

import errno
import os
import socket
import time
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from usb.backend import IBackend, libusb0, libusb1
from usb.core import USBError, USBTimeoutError

from hw.emulators.usb_port import IDENTITY, MAX_MESSAGE_BYTES, REQUEST, Operation

_ENDPOINTS = (0x01, 0x81, 0x82, 0x86)
_BULK, _IN = 2, 0x80
_POLL_S = 0.004


def plug_in(port: str) -> Callable[[], None]:
    """Hides every real USB device from this process, until the function returned is called."""
    backend, real = EmulatedBackend(port), (libusb0.get_backend, libusb1.get_backend)
    libusb0.get_backend = libusb1.get_backend = lambda *_, **__: backend

    def unplug() -> None:
        libusb0.get_backend, libusb1.get_backend = real

    return unplug


class _Descriptor(SimpleNamespace):
    def __getattr__(self, name: str) -> int:
        return 0


class EmulatedBackend(IBackend):  # type: ignore[misc]
    def __init__(self, port: str) -> None:
        super().__init__()
        self._port = port

    def enumerate_devices(self) -> Iterator[tuple[int, ...]]:
        with suppress(USBError), self.open_device(None) as handle:
            yield IDENTITY.unpack(_ask(handle, Operation.IDENTIFY))

    def get_device_descriptor(self, device: tuple[int, int]) -> _Descriptor:
        return _Descriptor(idVendor=device[0], idProduct=device[1], bNumConfigurations=1, port_numbers=None)

    def get_configuration_descriptor(self, device: Any, configuration: int) -> _Descriptor:
        return _Descriptor(bNumInterfaces=1, bConfigurationValue=1)

    def get_interface_descriptor(self, device: Any, interface: int, alternative: int, _: int) -> _Descriptor:
        if interface or alternative:
            raise IndexError
        return _Descriptor(bNumEndpoints=len(_ENDPOINTS))

    def get_endpoint_descriptor(self, device: Any, endpoint: int, *_: int) -> _Descriptor:
        return _Descriptor(bEndpointAddress=_ENDPOINTS[endpoint], bmAttributes=_BULK, wMaxPacketSize=64)

    def open_device(self, device: Any) -> socket.socket:
        handle = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        if handle.connect_ex(f"\0{self._port}"):
            handle.close()
            raise _error(errno.ENODEV)
        return handle

    def close_device(self, handle: socket.socket) -> None:
        handle.close()

    def is_kernel_driver_active(self, handle: socket.socket, interface: int) -> bool:
        return False

    def get_configuration(self, handle: socket.socket) -> int:
        return 1

    def set_configuration(self, handle: socket.socket, value: int) -> None:
        """Linux refuses this while another program holds the interface."""
        _ask(handle, Operation.CLAIM)
        _ask(handle, Operation.RELEASE)

    def claim_interface(self, handle: socket.socket, interface: int) -> None:
        _ask(handle, Operation.CLAIM)

    def release_interface(self, handle: socket.socket, interface: int) -> None:
        _ask(handle, Operation.RELEASE)

    def reset_device(self, handle: socket.socket) -> None:
        _ask(handle, Operation.RESET)

    def ctrl_transfer(
        self,
        handle: socket.socket,
        kind: int,
        request: int,
        value: int,
        index: int,
        data: "array[int]",
        _: int,
    ) -> int:
        reply = _ask(handle, Operation.CONTROL, (kind, request, value, index, len(data)))
        return _fill(data, reply) if kind & _IN else len(data)

    def bulk_write(
        self, handle: socket.socket, endpoint: int, interface: int, data: "array[int]", _: int
    ) -> int:
        _ask(handle, Operation.WRITE, data=data.tobytes())
        return len(data)

    def bulk_read(
        self, handle: socket.socket, endpoint: int, interface: int, buffer: "array[int]", timeout_ms: int
    ) -> int:
        deadline = time.monotonic() + timeout_ms / 1000
        while True:
            is_late = time.monotonic() > deadline
            try:
                return _fill(buffer, _ask(handle, Operation.READ, (0, 0, 0, 0, len(buffer))))
            except USBError as error:
                if error.errno != errno.EAGAIN:
                    raise
            if is_late:
                raise USBTimeoutError("Operation timed out", errno=errno.ETIMEDOUT)
            time.sleep(_POLL_S)


def _ask(
    handle: socket.socket, operation: Operation, fields: tuple[int, ...] = (0,) * 5, data: bytes = b""
) -> bytes:
    try:
        handle.send(REQUEST.pack(operation, *fields) + data)
        reply = handle.recv(MAX_MESSAGE_BYTES)
    except OSError:
        reply = b""
    if number := reply[0] if reply else errno.ENODEV:
        raise _error(number)
    return reply[1:]


def _fill(buffer: "array[int]", data: bytes) -> int:
    data = data[: len(buffer)]
    buffer[: len(data)] = array("B", data)
    return len(data)


def _error(number: int) -> Exception:
    error: Exception = USBError(os.strerror(number), errno=number)
    return error
