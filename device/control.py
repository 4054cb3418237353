"""The command line's way to the daemon: one JSON line each way on a Unix socket."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from device.errors import DeviceError
from device.replies import Status
from device.requests import CancelJob, GetStatus, R, Request
from device.state_folder import StateFolder
from models.errors import InputError
from models.records.message import Json

PROTOCOL = 1
_MAX_ADDRESS_BYTES = 100
_START_S = 120  # a daemon that is starting answers once it has checked its store and models


class NotRunning(DeviceError):
    def __init__(self, state: StateFolder) -> None:
        super().__init__(
            f"no daemon is running on {state.path}; start one with `breathprint run`", "not_running"
        )


def request(state: StateFolder, asked: Request[R], *, timeout_s: float | None = None) -> R:
    """The daemon's reply. A daemon that is still starting answers when it is up.

    Raises NotRunning, InputError for a bad request, or DeviceError if the daemon refuses or dies.
    """
    return asked.reply_type().from_json(exchange(state, msgspec.to_builtins(asked), timeout_s))


def exchange(state: StateFolder, content: Json, timeout_s: float | None) -> object:
    """As `request`, in JSON."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            with socket_address(state) as address:
                connection.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunning(state) from None
        except PermissionError:
            raise InputError(f"{state.path} is private to the daemon's user; run this as that user") from None
        connection.settimeout(timeout_s)
        try:
            connection.sendall(json.dumps({"protocol": PROTOCOL, **content}).encode() + b"\n")
            with connection.makefile("rb") as stream:
                answer = json.loads(stream.readline())
        except TimeoutError:
            raise DeviceError(f"the daemon did not answer within {timeout_s:g} s", "no_answer") from None
        except (ConnectionError, ValueError):
            raise DeviceError(
                "the daemon stopped before it answered; `breathprint results` shows what was stored",
                "no_answer",
            ) from None
    if "error" in answer:
        raise (InputError if answer["bad_input"] else DeviceError)(answer["error"], answer["code"])
    return answer["reply"]


def request_status(state: StateFolder) -> Status:
    return request(state, GetStatus(), timeout_s=_START_S)


def request_job(state: StateFolder, job: Request[R]) -> R:
    """As `request`, for a measurement: it may take any time, and Ctrl-C cancels it."""
    try:
        return request(state, job)
    except KeyboardInterrupt:
        request(state, CancelJob(), timeout_s=5)
        raise


@contextmanager
def socket_address(state: StateFolder) -> Iterator[str]:
    """An address holds about 100 bytes, so a deep folder is reached through a descriptor."""
    if len(os.fsencode(state.socket)) <= _MAX_ADDRESS_BYTES:
        yield str(state.socket)
        return
    folder = os.open(state.path, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{state.socket.name}"
    finally:
        os.close(folder)
